# Changing the modulus of an indexed table, beside filling a new one by hand.
use strict;
use warnings;

use Bench              qw(compare hashpart sql stock wanted);
use Bench::Partitioned qw(make_partitioned);
use Bench::Tables      qw(make_table);

my $rows = $ENV{ROWS} // 10_000_000;
my $memory = '256MB';

sub digest
{
	my ($table) = @_;

	return <<~"SQL";
		SELECT sum(rows), sum(k), sum(v * substring(leaf::regclass::text, '\\d+\$')::int)
		FROM (SELECT tableoid, count(*), sum(k), sum(v) FROM $table GROUP BY 1) AS leaves (leaf, rows, k, v)
		SQL
}

# The new table of a stock variant is made beforehand, and the old one is not
# dropped.  hashpart's time includes both, and ANALYZE.
for my $modulus (64, 1024)
{
	my $title = "Re-partition from 16 to $modulus indexed partitions ($rows rows)";
	my $insert = 'INSERT INTO by_hand SELECT * FROM resized';
	my $index = 'CREATE INDEX by_hand_k ON by_hand (k)';
	my $empty = 'TRUNCATE by_hand; DROP INDEX IF EXISTS by_hand_k';
	my %indexed = (before => "$empty; $index; CHECKPOINT");

	next unless wanted($title);
	make_table('unloaded', $rows, 'hashint8extended(g, 0) AS k, g AS v');
	make_partitioned('by_hand', $modulus);
	make_partitioned('resized', 16);
	sql(<<~'SQL');
		SELECT FROM hashpart_load('resized', 'unloaded');
		DROP TABLE unloaded;
		CREATE INDEX ON resized (k);
		VACUUM ANALYZE resized
		SQL
	compare(
		$title,
		{
			rows => $rows,
			check => digest('by_hand'),
			set => { map { $_ => $memory } qw(work_mem maintenance_work_mem hashpart.work_mem) }
		},
		stock('INSERT', $insert, %indexed),
		stock('INSERT, ORDER BY', "$insert ORDER BY hashpart_id($modulus, k)", %indexed),
		stock('INSERT, then index', "DO \$\$ BEGIN $insert; $index; END \$\$",
			before => "$empty; CHECKPOINT"),
		hashpart(
			'hashpart_repartition',
			"SELECT count(*) FROM hashpart_repartition('resized', $modulus)",
			before => <<~'SQL',
				TRUNCATE by_hand;
				SELECT FROM hashpart_repartition('resized', 16)
				WHERE to_regclass('resized_16') IS NOT NULL;
				CHECKPOINT
				SQL
			check => digest('resized'),
			spills => 0));
}
sql('DROP TABLE IF EXISTS by_hand, resized');
