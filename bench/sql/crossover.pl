# Where the GPU overtakes the CPU: the figures behind hashpart.engine = auto.
use strict;
use warnings;

use Bench         qw(compare hashpart reference_rows sql workers);
use Bench::Tables qw(cache_table make_table reference_tables);

my @PARTITIONS = (16, 1024, 65_536);
my @SIZES = (10_000, 100_000, 1_000_000, 8_000_000);

sub compare_on_table
{
	my ($table, $rows, $workers, $partitions) = @_;
	my $arguments = "'$table', 'k', $partitions";
	my %statements = (
		offsets => "SELECT sum(row_count) FROM hashpart_offsets($arguments)",
		scan => "SELECT sum(cardinality(v)) FROM hashpart_scan($arguments)"
		  . ' AS (id int, start int8, k int8[], v int8[])');

	compare(
		"$_: $rows rows, P = $partitions, $workers workers",
		{
			rows => $rows,
			expect => $rows,
			set => { max_parallel_workers_per_gather => $workers }
		},
		hashpart("hashpart_$_", $statements{$_}),
		hashpart('cached', $statements{$_}, cached => 1)) for sort keys %statements;
	return;
}

sub compare_on_array
{
	my ($rows, $partitions) = @_;
	my %statements = (
		hashpart => "SELECT sum(row_count) FROM one_array, hashpart(a, $partitions)",
		hashpart_ids => "SELECT cardinality(hashpart_ids(a, $partitions)) FROM one_array");

	compare(
		"array: $rows keys, P = $partitions, $_",
		{ rows => $rows, expect => $rows },
		hashpart($_, $statements{$_})) for sort keys %statements;
	return;
}

for my $rows (grep { $_ <= reference_rows() } @SIZES)
{
	make_table('sized', $rows, 'hashint8(g)::int8 AS k, g AS v');
	cache_table('sized');
	sql(<<~'SQL');
		DROP TABLE IF EXISTS one_array;
		CREATE UNLOGGED TABLE one_array (a int8[]);
		ALTER TABLE one_array ALTER a SET STORAGE EXTERNAL;
		INSERT INTO one_array SELECT array_agg(k) FROM sized
		SQL
	for my $partitions (@PARTITIONS)
	{
		compare_on_table('sized', $rows, 0, $partitions);
		compare_on_table('sized', $rows, workers(), $partitions)
		  if workers() && $rows >= 1_000_000;
		compare_on_array($rows, $partitions);
	}
}
sql('DROP TABLE IF EXISTS sized, one_array');

if (reference_rows() > $SIZES[-1])
{
	reference_tables('s');
	cache_table('s');
	compare_on_table('s', reference_rows(), workers(), $_) for @PARTITIONS;
}
