# Finding each key's leaf, beside asking every partition whether it takes it.
use strict;
use warnings;

use List::Util qw(min product);

use Bench              qw(compare reference_rows sql stock wanted);
use Bench::Partitioned qw(make_partitioned);
use Bench::Tables      qw(make_table);

my $rows = min(reference_rows(), 1_000_000);
my $few = min($rows, 2000);
my %serial = (set => { max_parallel_workers_per_gather => 0 });

# hashpart_of uses no engine, so all variants are "stock".
for my $moduli ([8], [1024], [8192], [ 32, 32 ])
{
	my $title = 'The leaf of a key, of ' . join(' x ', @$moduli) . ' partitions';

	next unless wanted($title);
	make_table('keys', $rows, 'g AS k');
	make_partitioned('routed', @$moduli);
	compare(
		$title,
		{ %serial, rows => $rows, expect => $rows },
		stock('scan alone', 'SELECT count(k) FROM keys'),
		stock('hashpart_of', q{SELECT count(hashpart_of('routed', k)) FROM keys}));

	next if @$moduli > 1 || product(@$moduli) != 1024;
	compare(
		"$title, beside satisfies_hash_partition",
		{ %serial, rows => $few },
		stock('satisfies_hash_partition', <<~"SQL"),
			SELECT sum(hashtext('routed_' || (
				SELECT r FROM generate_series(0, 1023) r
				WHERE satisfies_hash_partition('routed'::regclass, 1024, r, k) LIMIT 1)))
			FROM generate_series(1::int8, $few) k
			SQL
		stock('hashpart_of', <<~"SQL"));
			SELECT sum(hashtext(hashpart_of('routed', k)::text))
			FROM generate_series(1::int8, $few) k
			SQL
}
sql('DROP TABLE IF EXISTS keys, routed');
