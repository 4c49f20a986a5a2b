# The benchmarks' tables, filled by all cores at once.
package Bench::Tables;

use strict;
use warnings;

use Exporter qw(import);

use Bench qw(engines reference_rows session sql workers);

our @EXPORT_OK = qw(cache_table drop_cached make_table reference_tables);

# make_table('t', 1000, 'g % 10 AS k, g AS v') has a row for each int8 g from 1
# to 1000, in no fixed order.  It is frozen, analyzed and in shared buffers.
sub make_table
{
	my ($name, $rows, $select_list) = @_;
	my $workers = workers();
	my @sessions = map { session() } 0 .. ($rows < 100_000 ? 0 : $workers);

	sql(<<~"SQL");
		DROP TABLE IF EXISTS $name;
		CREATE TABLE $name WITH (parallel_workers = $workers) AS
		SELECT $select_list FROM (SELECT 1::int8 AS g) series WITH NO DATA
		SQL
	for my $i (0 .. $#sessions)
	{
		my $first = int($rows * $i / @sessions) + 1;
		my $final = int($rows * ($i + 1) / @sessions);

		$sessions[$i]->start(<<~"SQL");
			INSERT INTO $name SELECT $select_list
			FROM (SELECT generate_series(${first}::int8, $final) AS g) series
			SQL
	}
	$_->finish for @sessions;
	sql("VACUUM (FREEZE, ANALYZE) $name");
	return;
}

# For each engine, and wholly.
sub cache_table
{
	my ($name) = @_;

	for my $engine (engines())
	{
		my $reason = session('hashpart.engine' => $engine)
		  ->query("SELECT min(reason) FROM hashpart_cache('$name')");

		die "$name is not cached: $reason\n" if $reason;
	}
	return;
}

# Frees the cache's memory at once, which DROP alone would not.
sub drop_cached
{
	my (@names) = @_;

	sql("SELECT hashpart_uncache('$_'); DROP TABLE $_") for @names;
	return;
}

# r (k, v) has unique keys, and s (k, v) four times the rows, each of which
# matches one of them.  Without arguments, makes both; the rest are variants.
sub reference_tables
{
	my (@names) = @_;
	my $keys = int(reference_rows() / 4);
	my $random = '(hashint8(g)::int8 + 2147483648)';

	# The key of rank n has a share of the rows that is in proportion to 1 / n.
	my $zipf = "floor($keys ^ ($random / 4294967296::float8))::int8 % $keys";
	my %definitions = (
		r => [ $keys, "(g - 1) * 7919 % $keys AS k, g - 1 AS v" ],
		s => [ 4 * $keys, "$random % $keys AS k, g AS v" ],
		s_zipf => [ 4 * $keys, "$zipf AS k, g AS v" ],
		r_text => [ $keys, "'key-' || (g - 1) * 7919 % $keys AS k, g - 1 AS v" ],
		s_text => [ 4 * $keys, "'key-' || $random % $keys AS k, g AS v" ],
		third => [ $keys, "(g - 1) * 104729 % $keys AS k, g AS v" ],
		grouped => [ 4 * $keys, <<~"SQL" ]);
			g AS v, 1 AS one, ($random % 100)::int AS hundred, ($random % 10000)::int AS myriad,
			($random % $keys)::int AS many, CASE WHEN g % 10 = 0 THEN $random % $keys ELSE 0 END::int AS hot
			SQL

	for my $name (@names ? @names : qw(r s))
	{
		make_table($name, @{ $definitions{$name} })
		  unless sql("SELECT to_regclass('$name')");
	}
	return;
}

1;
