# TPC-DS's 99 queries, whose shapes are far more varied than TPC-H's.  SCALE=n
# sets the scale factor (default 1).  A time includes planning and fetching.
use strict;
use warnings;

use File::Temp;

use Bench qw(compare sql stock wanted);
use Bench::DuckDB;
use Bench::Nodes qw(with_nodes);
use Bench::Packages;
use Bench::Tables   qw(drop_cached);
use Bench::Workload qw(freeze_and_cache read_statements side_by_side summarize);

# That of any other table is its first column.
my %PRIMARY_KEYS = (
	store_sales => 'ss_item_sk, ss_ticket_number',
	store_returns => 'sr_item_sk, sr_ticket_number',
	catalog_sales => 'cs_item_sk, cs_order_number',
	catalog_returns => 'cr_item_sk, cr_order_number',
	web_sales => 'ws_item_sk, ws_order_number',
	web_returns => 'wr_item_sk, wr_order_number',
	inventory => 'inv_date_sk, inv_item_sk, inv_warehouse_sk');

# Stock PostgreSQL takes minutes or hours for these, so DuckDB's rows are the test.
my %IS_TOO_SLOW = map { sprintf('Q%02d', $_) => 1 } 1, 4, 6, 10, 11, 30, 31, 74, 81, 95;

my $scale = $ENV{SCALE} // 1;
my $folder = File::Temp->newdir;

die "SCALE must be a positive number\n" if $scale !~ /^\d+(?:[.]\d+)?$/ || $scale == 0;

# Leaves the schema, each table's rows and each query in a file.
sub generate
{
	local $ENV{PYTHONPATH} = Bench::Packages::folder() . '/python';
	system($ENV{PYTHON} // 'python3', '-c', <<~'PYTHON', $folder, $scale) == 0 or die "cannot generate TPC-DS\n";
		import duckdb, os, pathlib, sys

		os.chdir(sys.argv[1])
		duckdb.sql(f"CALL dsdgen(sf = {sys.argv[2]}); EXPORT DATABASE 'data'")
		for number, query in duckdb.sql("FROM tpcds_queries()").fetchall():
		    pathlib.Path(f"Q{number:02}.sql").write_text(query + ";")
		PYTHON
	return;
}

# Returns the tables.
sub load_tpcds
{
	my ($duckdb) = @_;
	my $schema = read_statements("$folder/data/schema.sql") =~ s/\bBIGINT\b/integer/gr;
	my %first_columns = $schema =~ /CREATE TABLE (\w+)[(](\w+)/g;
	my @tables = sort keys %first_columns;

	sql($schema);
	$duckdb->query($schema);
	for my $table (@tables)
	{
		sql("\\copy $table FROM '$folder/data/$table.csv' CSV HEADER");
		$duckdb->query("COPY $table FROM '$folder/data/$table.csv' (HEADER)");
	}
	side_by_side(map { "ALTER TABLE $_ ADD PRIMARY KEY (" . ($PRIMARY_KEYS{$_} // $first_columns{$_}) . ')' } @tables);
	freeze_and_cache(@tables);
	return @tables;
}

sub time_query
{
	my ($duckdb, $name) = @_;

	# DuckDB has since reserved this alias.
	my $query = read_statements("$folder/$name.sql") =~ s/\bAT\b/"at"/gr;
	my @figures = compare(
		"$name (scale $scale)", {},
		$IS_TOO_SLOW{$name} ? () : stock('stock', $query),
		with_nodes('cached', $query, 'on', cached => 0),
		$duckdb->variant($query));

	return [ map { +{ %$_, query => $name } } @figures ];
}

if (my @names = grep { wanted("$_ (scale $scale)") } 'Q01' .. 'Q99')
{
	Bench::Packages::fetch();
	generate();

	my $duckdb = Bench::DuckDB->new;

	print $duckdb->describe, "\n";

	my @tables = load_tpcds($duckdb);
	my %figures = map { $_ => time_query($duckdb, $_) } @names;

	summarize($scale, @figures{ grep { !$IS_TOO_SLOW{$_} } @names });
	summarize($scale, map { [ grep { $_->{variant} ne 'stock' } @$_ ] } @figures{@names});
	drop_cached(@tables);
}
