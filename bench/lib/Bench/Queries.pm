# The main job on a table (k, v), with hashpart and without.
package Bench::Queries;

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(group_query offsets_query scan_query);

sub offsets_query
{
	my ($table) = @_;

	return "SELECT sum(row_count) FROM hashpart_offsets('$table', 'k', 1024)";
}

# The sum of squares tells whether both split the rows alike.
sub group_query
{
	my ($table) = @_;

	return <<~"SQL";
		SELECT count(*), sum(cardinality(k) + cardinality(v)), sum(cardinality(k)::numeric ^ 2)::int8
		FROM (SELECT array_agg(k) k, array_agg(v) v FROM $table
			GROUP BY hashint8extended(k, 8816678312871386365) & 1023) g
		SQL
}

sub scan_query
{
	my ($table) = @_;

	return <<~"SQL";
		SELECT count(*), sum(k + v), sum(k::numeric ^ 2)::int8
		FROM (SELECT sum(cardinality(k)) k, sum(cardinality(v)) v
			FROM hashpart_scan('$table', 'k', 1024) AS (id int, start int8, k int8[], v int8[])
			GROUP BY id) g
		SQL
}

1;
