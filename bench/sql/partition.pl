# Partitioning the reference table, beside the plain SQL that does the same.
use strict;
use warnings;

use Bench         qw(compare hashpart reference_rows sql stock wanted);
use Bench::Queries qw(group_query offsets_query scan_query);
use Bench::Tables qw(cache_table make_table reference_tables);

my $rows = reference_rows();
my $parallel = $rows >= 1_000_000;

reference_tables('s');
cache_table('s');

compare(
	"Count the rows of 1024 partitions ($rows rows)",
	{ rows => $rows },
	stock('scan', 'SELECT count(*) FROM s'),
	hashpart('offsets, heap', offsets_query('s'), parallel => $parallel),
	hashpart('offsets, cached', offsets_query('s'), cached => 1));

compare(
	"Group k and v into 1024 partitions ($rows rows)",
	{ rows => $rows },
	stock('group', group_query('s')),
	hashpart('hashpart_scan, heap', scan_query('s'), parallel => $parallel),
	hashpart('hashpart_scan, cached', scan_query('s'), cached => 1),
	hashpart(
		'cached, in 256MB', scan_query('s'),
		cached => 1,
		set => { 'hashpart.work_mem' => '256MB' }));

my $skew = <<~'SQL';
	SELECT DISTINCT round(max_rows * partitions / max_over_mean)
	FROM hashpart_skew('s', 'k', ARRAY[10, 64, 100, 1000, 1024])
	SQL

compare(
	"Skew of five candidates, beside the offsets of one ($rows rows)",
	{ rows => $rows, expect => $rows },
	hashpart('offsets, heap', offsets_query('s'), parallel => $parallel),
	hashpart('skew, heap', $skew, parallel => $parallel),
	hashpart('skew, cached', $skew, cached => 1));
sql(q{SELECT hashpart_uncache('s')});

# Both sizes get the same memory, a quarter of what the smaller one's columns take.
my $tenth = int($rows / 10);
my $little_kb = int(16 * $tenth / 4 / 1024) + 64;

for my $size ([ 's_tenth', $tenth ], [ 's', $rows ])
{
	my ($table, $table_rows) = @$size;
	my $title = "Ten times the rows: hashpart_scan of $table_rows";
	my $scan = <<~"SQL";
		SELECT sum(cardinality(v))
		FROM hashpart_scan('$table', 'k', 1024) AS (id int, start int8, k int8[], v int8[])
		SQL

	next unless wanted($title);
	make_table($table, $tenth, 'hashint8(g)::int8 AS k, g AS v')
	  if $table ne 's';
	compare(
		$title,
		{ rows => $table_rows, expect => $table_rows },
		hashpart('in memory', $scan, spills => 0),
		hashpart(
			"in $little_kb kB", $scan,
			spills => 1,
			set => { 'hashpart.work_mem' => $little_kb }));
}
