# Loading rows in random order into a partitioned table.
use strict;
use warnings;

use List::Util qw(min);

use Bench              qw(compare hashpart reference_rows sql stock wanted);
use Bench::Partitioned qw(make_partitioned);
use Bench::Tables      qw(make_table);

my $rows = min(reference_rows(), 1_000_000);

# The first has nothing to gain from grouping, and shows what it costs.
for my $case ([ 16, 'unindexed' ], [ 1024, 'indexed' ])
{
	my ($partitions, $kind) = @$case;
	my $title = "Load $partitions $kind partitions ($rows rows)";

	next unless wanted($title);
	make_table('unloaded', $rows, 'hashint8extended(g, 0) AS k, g AS v');
	make_partitioned('loaded', $partitions);
	sql('CREATE INDEX ON loaded (k)') if $kind eq 'indexed';
	compare(
		$title,
		{
			rows => $rows,
			before => 'TRUNCATE loaded',
			check => 'SELECT count(*), sum(k), sum(v * tableoid::int8) FROM loaded',
			set => { max_parallel_workers_per_gather => 0 }
		},
		stock('INSERT', 'INSERT INTO loaded SELECT * FROM unloaded'),
		stock(
			'INSERT, ORDER BY',
			"INSERT INTO loaded SELECT * FROM unloaded ORDER BY hashpart_id($partitions, k)"),
		hashpart(
			'hashpart_load',
			q{SELECT sum(row_count) FROM hashpart_load('loaded', 'unloaded')}));
}
sql('DROP TABLE IF EXISTS unloaded, loaded');
