# The full join of docs/prototyping.md, on text keys with text and numeric values.
# Ten times the rows should take at most 12 times as long.
use strict;
use warnings;

use List::Util qw(first max);

use Bench qw(compare hashpart reference_rows sql stock wanted);
use Bench::Report;
use Bench::Tables qw(make_table);

my $TARGET = 12;
my $title = 'Full join in SQL';
my $few = max(int(reference_rows() / 160), 10);
my $digest = 'SELECT count(*), count(total), sum(total * length(name)), sum(hashtext(name))';

# The partitions do not grow in number, so each gets ten times as long.
my $recipe = <<~"SQL";
	$digest
	FROM (SELECT part, hashpart_concat(k) AS keys, hashpart_concat(total) AS totals
	      FROM hashpart_scan('sales', 'k', 64) AS (part int, start int8, k text[], total numeric[])
	      GROUP BY part) s
	FULL JOIN (SELECT part, hashpart_concat(k) AS keys, hashpart_concat(name) AS names
	           FROM hashpart_scan('buyers', 'k', 64) AS (part int, start int8, k text[], name text[])
	           GROUP BY part) b USING (part),
	hashpart_join(s.keys, b.keys, 'full'),
	unnest(hashpart_take(totals, left_positions), hashpart_take(names, right_positions)) pairs (total, name)
	SQL

# A fifth of each side has no match.
sub time_joins
{
	my ($rows) = @_;
	my $keys = int($rows / 4);
	my $shift = int($keys / 5);

	make_table('buyers', $keys, "'key-' || g AS k, 'name ' || g AS name");
	make_table('sales', $rows,
		"'key-' || (hashint8(g)::int8 + 2147483648) % $keys + $shift AS k, round(g / 7.0, 2) AS total");
	return compare(
		"$title, $rows rows with $keys",
		{ rows => $rows + $keys, set => { max_parallel_workers_per_gather => 0 } },
		stock('FULL JOIN', "$digest FROM sales FULL JOIN buyers USING (k)"),
		hashpart('recipe', $recipe));
}

if (wanted($title))
{
	my @small = time_joins($few);
	my @large = time_joins(10 * $few);

	Bench::Report::begin_case("$title, ten times the rows");
	for my $after (@large)
	{
		my $engine = $after->{engine} // '';
		my $before = first { ($_->{engine} // '') eq $engine } @small or next;
		my $growth = $after->{ms} / $before->{ms};

		Bench::Report::figure(%$after{qw(variant engine ms)},
			note => sprintf('%.1f times as long%s', $growth, $engine && "; the target is $TARGET"));
	}
	sql('DROP TABLE buyers, sales');
}
