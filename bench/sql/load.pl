# Loading rows in random order into a partitioned table.
use strict;
use warnings;

use List::Util qw(min);

use Bench              qw(compare hashpart reference_rows sql stock wanted);
use Bench::Partitioned qw(make_partitioned);
use Bench::Tables      qw(make_table);

my $rows = min(reference_rows(), 1_000_000);
my $index = 'CREATE UNIQUE INDEX ON loaded (k)';
my $trigger = <<~'SQL';
	CREATE OR REPLACE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
	CREATE TRIGGER keep BEFORE INSERT ON loaded FOR EACH ROW EXECUTE FUNCTION keep()
	SQL

# The last three cannot be written in bulk, and the very last gains nothing from
# grouping either.
for my $case (
	[ 16, 'unindexed partitions' ],
	[ 16, 'unindexed partitions, ON CONFLICT', undef, 'DO NOTHING' ],
	[ 16, 'indexed partitions', $index ],
	[ 1024, 'indexed partitions', $index ],
	[ 1024, 'indexed partitions, ON CONFLICT', $index, 'DO NOTHING' ],
	[ 16, 'indexed partitions, ON CONFLICT', $index, 'DO NOTHING' ],
	[ 16, 'unindexed partitions, BEFORE trigger', $trigger ])
{
	my ($partitions, $kind, $setup, $on_conflict) = @$case;
	my $title = "Load $partitions $kind ($rows rows)";
	my $insert = 'INSERT INTO loaded SELECT * FROM unloaded';
	my $clause = $on_conflict ? "ON CONFLICT $on_conflict" : '';
	my $arguments = $on_conflict ? ", NULL, '$on_conflict'" : '';

	next unless wanted($title);
	make_table('unloaded', $rows, 'hashint8extended(g, 0) AS k, g AS v');
	make_partitioned('loaded', $partitions);
	sql($setup) if $setup;
	compare(
		$title,
		{
			rows => $rows,
			before => 'TRUNCATE loaded',
			check => 'SELECT count(*), sum(k), sum(v * tableoid::int8) FROM loaded',
			set => { max_parallel_workers_per_gather => 0 }
		},
		stock('INSERT', "$insert $clause"),
		stock('INSERT, ORDER BY', "$insert ORDER BY hashpart_id($partitions, k) $clause"),
		hashpart(
			'hashpart_load',
			"SELECT sum(row_count) FROM hashpart_load('loaded', 'unloaded'$arguments)"));
}
sql('DROP TABLE IF EXISTS unloaded, loaded; DROP FUNCTION IF EXISTS keep');
