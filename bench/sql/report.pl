# Joins and aggregates over cached tables, beside stock PostgreSQL and DuckDB.
use strict;
use warnings;

use List::Util  qw(uniq);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

use Bench qw(attempt compare engines reference_rows session sql stock wanted);
use Bench::DuckDB;
use Bench::Nodes qw(node_settings with_nodes);
use Bench::Packages;
use Bench::Report;
use Bench::Tables qw(cache_table drop_cached reference_tables);

my $REFERENCE_JOIN = 'SELECT count(*), sum(r.v + s.v) FROM r JOIN s USING (k)';
my $QUERIES_IN_ALL = 64;

my $rows = reference_rows();
my $keys = $rows / 4;

# At full size the planner has to choose the nodes by itself.
my $mode = $ENV{ROWS} ? 'force' : 'on';

my ($duckdb, %ready);

sub prepare_tables
{
	my (@names) = @_;

	if (!$duckdb)
	{
		Bench::Packages::fetch();
		$duckdb = Bench::DuckDB->new;
		print $duckdb->describe, "\n";
	}
	for my $name (grep { !$ready{$_}++ } @names)
	{
		reference_tables($name);
		cache_table($name);
		$duckdb->copy_table($name);
	}
	return;
}

sub release_tables
{
	my (@names) = @_;

	for my $name (grep { delete $ready{$_} } @names)
	{
		drop_cached($name);
		$duckdb->query("DROP TABLE $name");
	}
	return;
}

sub time_report
{
	my ($title, $query, @names) = @_;

	return unless wanted($title);
	prepare_tables(@names);
	compare(
		$title,
		{ rows => $rows },
		stock('stock', $query),
		with_nodes('cached', $query, $mode, cached => 0),
		$duckdb->variant($query));
	return;
}

# The connections share a fixed number of queries.  Returns the time for each.
sub ms_a_query
{
	my ($engine, $connections, $expected) = @_;
	my @sessions = map { session('hashpart.engine' => $engine, node_settings($mode)) } 1 .. $connections;

	$_->query($REFERENCE_JOIN) for @sessions;

	my $start = clock_gettime(CLOCK_MONOTONIC);

	$_->start("$REFERENCE_JOIN;" x ($QUERIES_IN_ALL / $connections)) for @sessions;

	my @results = uniq map { split /\n/, $_->finish } @sessions;
	my $seconds = clock_gettime(CLOCK_MONOTONIC) - $start;

	die "returned @results, not $expected\n" if "@results" ne $expected;
	return 1000 * $seconds / $QUERIES_IN_ALL;
}

sub time_connections
{
	my ($title) = @_;

	return unless wanted($title);
	prepare_tables(qw(r s));
	Bench::Report::begin_case($title);

	my $expected = sql($REFERENCE_JOIN);

	for my $engine (engines())
	{
		my $alone;

		for my $connections (1, 16)
		{
			my $ms = ms_a_query($engine, $connections, $expected);

			Bench::Report::figure(
				variant => "$connections at once",
				engine => $engine,
				ms => $ms,
				speedup => $alone && $alone / $ms,
				note => sprintf('%.1f queries a second', 1000 / $ms));
			$alone //= $ms;
		}
	}
	return;
}

my $sizes = "($keys and $rows rows)";

time_report("The reference join $sizes", $REFERENCE_JOIN, qw(r s));
attempt(sub { time_connections("Many connections, each with the reference join $sizes") });
time_report("Zipf keys $sizes",
	'SELECT count(*), sum(r.v + s.v) FROM r JOIN s_zipf s USING (k)', qw(r s_zipf));
time_report("Three tables $sizes",
	'SELECT count(*), sum(r.v + s.v + t.v) FROM r JOIN s USING (k) JOIN third t ON t.k = r.v',
	qw(r s third));
release_tables(qw(r s s_zipf third));
time_report("Text keys $sizes",
	'SELECT count(*), sum(r.v + s.v) FROM r_text r JOIN s_text s USING (k)', qw(r_text s_text));
release_tables(qw(r_text s_text));

# The outer aggregate keeps the time for sending the groups out of the figure.
for my $case (
	[ one => '1 group' ],
	[ hundred => '100 groups' ],
	[ myriad => '10,000 groups' ],
	[ many => "up to $keys groups" ],
	[ hot => 'one hot group among many' ])
{
	my ($key, $groups) = @$case;

	time_report("GROUP BY with $groups ($rows rows)", <<~"SQL", 'grouped');
		SELECT count(*), max(n), sum(n), max(total), sum(total)
		FROM (SELECT count(*) AS n, sum(v) AS total FROM grouped GROUP BY $key) g
		SQL
}
time_report("Two DISTINCTs in 100 groups ($rows rows)",
	'SELECT hundred, count(DISTINCT myriad), count(DISTINCT many), sum(v) FROM grouped GROUP BY 1', 'grouped');
release_tables('grouped');
