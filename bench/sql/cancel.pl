# How late a statement ends after statement_timeout, wherever that falls.
use strict;
use warnings;

use List::Util qw(max);

use Bench qw(engines reference_rows session wanted);
use Bench::Report;
use Bench::Tables qw(reference_tables);

my @FRACTIONS = (0.05, 0.15, 0.3, 0.5, 0.8);

my $scan = q{FROM hashpart_scan('s', 'k', 1024)}
  . ' AS (id int, start int8, k int8[], v int8[])';
my @cases = (
	[ 'hashpart_offsets', q{FROM hashpart_offsets('s', 'k', 1024)} ],
	[ 'hashpart_scan', $scan ],
	[ 'hashpart_scan, spilling', $scan, 'hashpart.work_mem' => '256MB' ],
	[
		'HashpartJoin', 'sum(r.v + s.v) FROM r JOIN s USING (k)',
		'hashpart.enable_join' => 'force'
	]);

# The time includes releasing all that the statement held.
sub worst_delay
{
	my ($session, $query) = @_;
	my $statement = "DO \$\$ BEGIN PERFORM $query;"
	  . ' EXCEPTION WHEN query_canceled THEN NULL; END $$';
	my ($whole) = $session->timed_query($statement);
	my @delays;

	# A very short timeout may strike before the block can catch it.
	$session->query('\set ON_ERROR_STOP off');
	for my $timeout (map { 1 + int($whole * $_) } @FRACTIONS)
	{
		$session->query("SET statement_timeout = $timeout");
		push @delays, ($session->timed_query($statement))[0] - $timeout;
	}
	return max(@delays);
}

my $title =
  'Longest delay of a cancel, at ' . @FRACTIONS . ' points (' . reference_rows() . ' rows)';

if (wanted($title))
{
	reference_tables('r', 's');
	Bench::Report::begin_case($title);
	for my $case (@cases)
	{
		my ($name, $query, %settings) = @$case;

		for my $engine (engines())
		{
			my $session = session(%settings, 'hashpart.engine' => $engine);

			$session->query(q{LOAD 'hashpart'});
			Bench::Report::figure(
				variant => $name,
				engine => $engine,
				ms => worst_delay($session, $query));
		}
	}
}
