# TPC-H's 22 queries: stock PostgreSQL, the plan nodes where the planner chooses
# them, and DuckDB.  SCALE=n sets the scale factor (default: half the cores, and
# at most 10).  A time includes planning and fetching the rows.
use strict;
use warnings;

use File::Temp;
use FindBin;
use List::Util qw(min reduce sum);

use Bench qw(compare session sql stock wanted workers);
use Bench::DuckDB;
use Bench::Machine;
use Bench::Nodes qw(with_nodes);
use Bench::Packages;
use Bench::Report;
use Bench::Tables qw(cache_table drop_cached);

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

sub read_statements
{
	my ($path) = @_;

	return Bench::Machine::first_match(qr/(.*);/s, '<', $path);
}

# Each statement in a connection of its own
sub side_by_side
{
	my (@statements) = @_;
	my @sessions = map {
		session(maintenance_work_mem => '1GB', max_parallel_maintenance_workers => workers())
	} @statements;

	$sessions[$_]->start($statements[$_]) for 0 .. $#statements;
	$_->finish for @sessions;
	return;
}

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

	# One ANALYZE's snapshot would keep another's VACUUM from freezing.
	side_by_side(map { "VACUUM (FREEZE) $_" } @TABLES);
	side_by_side(map { "ANALYZE $_" } @TABLES);
	cache_table($_) for @TABLES;
	return;
}

sub geometric_mean
{
	my (@values) = @_;

	return exp(sum(map { log } @values) / @values);
}

# Takes each query's figures, of which a variant that failed has none.
sub summarize
{
	my (@queries) = @_;
	my (@names, %figures);

	for my $figure (map { @$_ } @queries)
	{
		my $name = join ', ', $figure->{variant}, $figure->{engine} // ();

		push @names, $name unless $figures{$name};
		push @{ $figures{$name} }, $figure;
	}
	my @complete = grep { @$_ == @queries } @figures{@names};
	return unless @complete;

	my ($first, @others) = @complete;
	my $mean_ms = sub { geometric_mean(map { $_->{ms} } @{ $_[0] }) };

	Bench::Report::begin_case('Geometric mean of ' . @queries . " queries (scale $scale)");
	for my $series (@complete)
	{
		Bench::Report::figure(
			%{ $series->[0] }{qw(variant engine)},
			ms => $mean_ms->($series),
			speedup => $series != $first && $mean_ms->($first) / $mean_ms->($series));
	}
	Bench::Report::begin_case("The least speed-up (scale $scale)");
	for my $series (@others)
	{
		my $worst = reduce { $a->{speedup} <= $b->{speedup} ? $a : $b } @$series;

		Bench::Report::figure(%$worst{qw(variant engine ms speedup)}, note => $worst->{query});
	}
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
	summarize(map { time_query($duckdb, $_) } @names);
	drop_cached(@TABLES);
}
