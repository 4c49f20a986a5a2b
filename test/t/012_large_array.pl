# hashpart() refuses a partition that is too large for a row before it moves a key.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');

$node->init;
$node->append_conf('postgresql.conf', 'temp_file_limit = 0');    # moving would fail otherwise
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION hashpart');

for my $partitions (1, 1000)
{
	my (undef, undef, $errors) = $node->psql('postgres',
		"SELECT row_count FROM hashpart(array_fill(1, ARRAY[(SELECT 134217727)]), $partitions)");

	like($errors, qr/must not reach 1 GB\nHINT: +Use more partitions/, "equal keys in $partitions partitions");
}

done_testing();
