# Partitioning the reference table, beside the plain SQL that does the same.
use strict;
use warnings;

use Bench         qw(compare hashpart reference_rows stock wanted);
use Bench::Tables qw(make_table reference_tables);

my $rows = reference_rows();
my $parallel = $rows >= 1_000_000;

reference_tables('s');

my $offsets = q{SELECT sum(row_count) FROM hashpart_offsets('s', 'k', 1024)};

compare(
	"Count the rows of 1024 partitions ($rows rows)",
	{ rows => $rows, parallel => $parallel },
	stock('scan', 'SELECT count(*) FROM s'),
	hashpart('hashpart_offsets', $offsets));

# The sum of squares tells whether both split the rows alike.
compare(
	"Group k and v into 1024 partitions ($rows rows)",
	{ rows => $rows, parallel => $parallel },
	stock('group', <<~'SQL'),
		SELECT count(*), sum(cardinality(k) + cardinality(v)), sum(cardinality(k)::numeric ^ 2)::int8
		FROM (SELECT array_agg(k) k, array_agg(v) v FROM s
			GROUP BY hashint8extended(k, 8816678312871386365) & 1023) g
		SQL
	hashpart('hashpart_scan', <<~'SQL'));
		SELECT count(*), sum(k + v), sum(k::numeric ^ 2)::int8
		FROM (SELECT sum(cardinality(k)) k, sum(cardinality(v)) v
			FROM hashpart_scan('s', 'k', 1024) AS (id int, start int8, k int8[], v int8[])
			GROUP BY id) g
		SQL

compare(
	"Skew of five candidates, beside the offsets of one ($rows rows)",
	{ rows => $rows, parallel => $parallel, expect => $rows },
	hashpart('hashpart_offsets', $offsets),
	hashpart('hashpart_skew', <<~'SQL'));
		SELECT DISTINCT round(max_rows * partitions / max_over_mean)
		FROM hashpart_skew('s', 'k', ARRAY[10, 64, 100, 1000, 1024])
		SQL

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
