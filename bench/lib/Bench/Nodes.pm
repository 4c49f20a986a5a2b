# Whole queries, run by stock PostgreSQL and with hashpart's plan nodes.
package Bench::Nodes;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(sum0 uniq);

use Bench qw(hashpart);

our @EXPORT_OK = qw(node_settings with_nodes);

sub node_settings
{
	my ($mode) = @_;

	return map { ("hashpart.enable_$_" => $mode) } qw(join agg);
}

# Rows that tie may come in any order.
sub same_rows
{
	my (@given) = @_;
	my ($one, $other) = map { join "\n", sort split /\n/ } @given;

	return $one eq $other;
}

# Which nodes do the work, and on how many cached rows.  It takes one more run.
sub describe_nodes
{
	my ($session, $sql) = @_;

	return 'no hashpart node' if $session->query("EXPLAIN $sql") !~ /Hashpart/;

	my $plan = $session->query("EXPLAIN (ANALYZE, TIMING OFF) $sql");
	my ($cached, $heap) = map { sum0 $plan =~ /$_ Rows: (\d+)/g } qw(Cached Heap);
	my %nodes;

	$nodes{$_}++ for $plan =~ /Custom Scan \(Hashpart(\w+)\)/g;
	return join ', ',
	  (map { "$nodes{$_} $_" } reverse sort keys %nodes),
	  'on ' . join(' and ', uniq $plan =~ /Engine: (\w+)/g),
	  $cached ? sprintf('%.1f%% cached', 100 * $cached / ($cached + $heap)) : (),
	  uniq $plan =~ /Reason: (.*)/g;
}

# Variants for Bench::compare(), with the nodes "on" or at "force".
sub with_nodes
{
	my ($name, $sql, $mode, %options) = @_;

	return hashpart(
		$name, $sql, %options,
		set => { node_settings($mode) },
		same => \&same_rows,
		describe => \&describe_nodes);
}

1;
