# The hash-partitioned tables of the routing benchmarks.
package Bench::Partitioned;

use strict;
use warnings;

use Exporter qw(import);

use Bench qw(sql);

our @EXPORT_OK = qw(make_partitioned);

# An empty table (k int8, v int8).  Each further modulus adds a level below, on
# the key shifted, since the key itself would fill few of its partitions.
sub make_partitioned
{
	my ($name, @moduli) = @_;

	sql(join ';',
		"DROP TABLE IF EXISTS $name",
		"CREATE TABLE $name (k int8, v int8) PARTITION BY HASH (k)",
		partitions($name, @moduli));
	return;
}

sub partitions
{
	my ($parent, $modulus, @below) = @_;
	my @statements;

	for my $remainder (0 .. $modulus - 1)
	{
		my $name = "${parent}_$remainder";
		my $create = "CREATE TABLE $name PARTITION OF $parent "
		  . "FOR VALUES WITH (MODULUS $modulus, REMAINDER $remainder)";

		push @statements,
		  @below
		  ? ("$create PARTITION BY HASH ((k >> 1))", partitions($name, @below))
		  : $create;
	}
	return @statements;
}

1;
