# TPC-H's 22 queries: stock PostgreSQL, the plan nodes where the planner chooses
# them, and DuckDB.  SCALE=n sets the scale factor (default: half the cores, and
# at most 10).  A time includes planning and fetching the rows.
use strict;
use warnings;

use File::Temp;
use FindBin;
use List::Util qw(min);

use Bench qw(compare sql stock wanted workers);
use Bench::DuckDB;
use Bench::Machine;
use Bench::Nodes qw(with_nodes);
use Bench::Packages;
use Bench::Tables qw(drop_cached);
use Bench::Workload qw(freeze_and_cache read_statements side_by_side summarize);

my %PRIMARY_KEYS = (
	region => 'r_regionkey',
	nation => 'n_nationkey',
	supplier => 's_suppkey',
	customer => 'c_custkey',
	part => 'p_partkey',
	partsupp => 'ps_partkey, ps_suppkey',
	orders => 'o_orderkey',
	lineitem => 'l_orderkey, l_linenumber');
my @TABLES = sort keys %PRIMARY_KEYS;

my $scale = $ENV{SCALE} // min(Bench::Machine::cores() / 2, 10);

die "SCALE must be a positive number\n" if $scale !~ /^\d+(?:[.]\d+)?$/ || $scale == 0;

sub load_tpch
{
	my ($duckdb) = @_;
	my $schema = read_statements("$FindBin::RealBin/sql/tpch-schema.sql");

	sql($schema);
	$duckdb->query($schema);
	for my $table (@TABLES)
	{
		my $folder = File::Temp->newdir;

		system(qw(tpchgen-cli csv --quiet), "--scale-factor=$scale", "--tables=$table",
			'--parts=' . (workers() + 1), "--output-dir=$folder") == 0
		  or die "tpchgen-cli failed\n";
		side_by_side(map { "\\copy $table FROM '$_' CSV HEADER" } glob "'$folder/$table'/*.csv");
		$duckdb->load($table, "$folder/$table");
	}
	side_by_side(map { "ALTER TABLE $_ ADD PRIMARY KEY ($PRIMARY_KEYS{$_})" } @TABLES);

	# Without this index, stock's Q17 and Q20 never end.
	side_by_side('CREATE INDEX ON lineitem (l_partkey, l_suppkey)');
	freeze_and_cache(@TABLES);
	return;
}

sub time_query
{
	my ($duckdb, $name) = @_;
	my $query = read_statements(Bench::Packages::folder() . "/tpch/\L$name.sql");
	my @figures = compare(
		"$name (scale $scale)", {},
		stock('stock', $query),
		with_nodes('cached', $query, 'on', cached => 0),
		with_nodes('not cached', $query, 'on'),
		$duckdb->variant($query));

	return [ map { +{ %$_, query => $name } } @figures ];
}

if (my @names = grep { wanted("$_ (scale $scale)") } 'Q01' .. 'Q22')
{
	Bench::Packages::fetch();

	my $duckdb = Bench::DuckDB->new;

	print $duckdb->describe, "\n";
	load_tpch($duckdb);
	summarize($scale, map { time_query($duckdb, $_) } @names);
	drop_cached(@TABLES);
}
