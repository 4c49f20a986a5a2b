# Loading the cache, and using it while the table is written and vacuumed.
use strict;
use warnings;

use Bench          qw(compare hashpart reference_rows session sql stock wanted);
use Bench::Queries qw(offsets_query scan_query);
use Bench::Tables  qw(cache_table make_table reference_tables);

my $PAGES_A_MAP_PAGE = 32_672;
my $rows = reference_rows();

reference_tables('s');
my $pages = sql(q{SELECT relpages FROM pg_class WHERE relname = 's'});

# Rewrites a row, with the same values, in every so many pages.
sub touch_every
{
	my ($step) = @_;

	return <<~"SQL";
		UPDATE s SET v = v WHERE ctid = ANY (ARRAY(
			SELECT format('(%s,%s)', page, 1 + (random() * 150)::int)::tid
			FROM generate_series(0, $pages - 1, $step) page))
		SQL
}

sub compare_with_heap
{
	my ($title, $share, %options) = @_;

	for my $case ([ offsets => offsets_query('s') ], [ hashpart_scan => scan_query('s') ])
	{
		my ($name, $query) = @$case;

		compare(
			"$title: $name ($rows rows)",
			{ rows => $rows, %options },
			hashpart('heap', $query),
			hashpart('cached', $query, cached => $share));
	}
	return;
}

compare(
	"Load the cache ($rows rows)",
	{ rows => $rows },
	stock('scan', 'SELECT count(*) FROM s'),
	hashpart(
		'hashpart_cache',
		"SELECT min(row_count) FROM hashpart_cache('s') HAVING sum(bytes) <= 16::int8 * $rows",
		before => q{SELECT hashpart_uncache('s')}));

cache_table('s');
printf "\nThe cache has %s bytes a row\n",
  sql("SELECT round(sum(bytes) / count(DISTINCT location) / $rows, 2) FROM hashpart_cached");
compare_with_heap('Nothing changed', 1);

sql(touch_every(100));
compare_with_heap('1% of the pages changed', 0.98);

# A page under each page of the map puts all of them in doubt.
compare_with_heap('Just after a VACUUM',
	0.98, before => touch_every($PAGES_A_MAP_PAGE) . '; VACUUM s');

if (wanted('Beside a writer'))
{
	my $writer = session();

	$writer->start(<<~"SQL");
		DO \$\$ BEGIN
			WHILE NOT EXISTS (SELECT FROM pg_class WHERE relname = 'enough') LOOP
				EXECUTE 'UPDATE s SET v = v WHERE ctid = \$1'
				USING format('(%s,%s)', (random() * ($pages - 1))::int, 1 + (random() * 150)::int)::tid;
				COMMIT;
				PERFORM pg_sleep(0.001);
			END LOOP;
		END \$\$
		SQL
	compare_with_heap('Beside a writer of up to 1,000 rows a second', 0);
	sql('CREATE TABLE enough ()');
	$writer->finish;
	sql('DROP TABLE enough');
}
sql(q{SELECT hashpart_uncache('s'); VACUUM (FREEZE) s});

# Keys that the engines hash from their bytes, and one that only PostgreSQL can.
my $typed_rows = int($rows / 4);
my %keys = (
	word => q{'customer ' || hashint8(g) % 500},
	digest => 'md5(g::text)',
	price => '(hashint8(g) / 100.0)::numeric(15, 2)',
	span => q{hashint8(g) % 500 * interval '1 hour'});

if (wanted('Other keys'))
{
	make_table('typed', $typed_rows, join ', ', map { "$keys{$_} AS $_" } sort keys %keys);
	cache_table('typed');
	for my $key (sort keys %keys)
	{
		my $query =
		  "SELECT sum(partition_id * row_count) FROM hashpart_offsets('typed', '$key', 1024)";

		compare(
			"Other keys: offsets by $keys{$key} ($typed_rows rows)",
			{ rows => $typed_rows },
			hashpart('heap', $query),
			hashpart('cached', $query, cached => 1));
	}
	sql(q{SELECT hashpart_uncache('typed'); DROP TABLE typed});
}
