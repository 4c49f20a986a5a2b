# How late a statement stops after statement_timeout, wherever that falls.
use strict;
use warnings;

use IPC::Open3  qw(open3);
use List::Util  qw(max);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

use Bench qw(engines reference_rows wanted);
use Bench::Nodes qw(node_settings);
use Bench::Report;
use Bench::Tables qw(cache_table drop_cached reference_tables);

my @FRACTIONS = (0.05, 0.15, 0.3, 0.5, 0.8);

my $scan = q{SELECT count(*) FROM hashpart_scan('s', 'k', 1024)}
  . ' AS (id int, start int8, k int8[], v int8[])';
my @cases = (
	[ 'hashpart_offsets', q{SELECT count(*) FROM hashpart_offsets('s', 'k', 1024)} ],
	[ 'hashpart_scan', $scan ],
	[ 'spilling scan', $scan, 'hashpart.work_mem' => '256MB' ],
	[
		'HashpartJoin', 'SELECT sum(r.v + s.v) FROM r JOIN s USING (k)',
		'hashpart.enable_join' => 'force'
	]);
my @cached_cases = (
	[ 'fused join', 'SELECT sum(r.v + s.v) FROM r JOIN s USING (k)', node_settings('force') ],
	[ 'fused groups', 'SELECT count(*) FROM (SELECT FROM s GROUP BY k, v) g', node_settings('force') ],
	[ 'exploding join', 'SELECT sum(r.v + s.v) FROM r JOIN s ON r.k / 64 = s.k / 64', node_settings('force') ]);

# Returns the milliseconds to the error, and to the end of the statement, by when
# all that it held has been released.
sub time_cancel
{
	my ($query, $timeout, %settings) = @_;
	my @commands = (
		q{LOAD 'hashpart'},
		'SET log_min_messages = fatal',
		(map { "SET $_ = '$settings{$_}'" } sort keys %settings),
		"SET statement_timeout = $timeout",
		'\warn start', $query, '\warn end');
	my $pid = open3(my $input, my $output, undef, qw(psql -XAtq),
		map { ('-c', $_) } @commands);
	my %at;

	close $input or die "cannot close psql's input: $!\n";

	while (defined(my $line = readline $output))
	{
		$at{$1} = 1000 * clock_gettime(CLOCK_MONOTONIC)
		  if $line =~ /\A(start|ERROR|end)/;
		die "$line\n" if $line =~ /\AERROR(?!.*statement timeout)/;
	}
	waitpid $pid, 0;
	return map { ($at{$_} // $at{end}) - $at{start} } qw(ERROR end);
}

sub report_delays
{
	my ($engine, $name, $query, %settings) = @_;
	my (@stopped, @released);

	$settings{'hashpart.engine'} = $engine;
	my (undef, $whole) = time_cancel($query, 0, %settings);
	for my $timeout (map { 1 + int($whole * $_) } @FRACTIONS)
	{
		my ($error, $end) = time_cancel($query, $timeout, %settings);

		push @stopped, $error - $timeout;
		push @released, $end - $timeout;
	}
	Bench::Report::figure(variant => "$name: error", engine => $engine, ms => max(@stopped));
	Bench::Report::figure(variant => "$name: ready", engine => $engine, ms => max(@released));
	return;
}

my $title =
  'Longest delay of a cancel, at ' . @FRACTIONS . ' points (' . reference_rows() . ' rows)';

if (wanted($title))
{
	reference_tables('r', 's');
	Bench::Report::begin_case($title);
	for my $case (@cases)
	{
		report_delays($_, @$case) for engines();
	}
	cache_table($_) for 'r', 's';
	for my $case (@cached_cases)
	{
		report_delays($_, @$case) for engines();
	}
	drop_cached('r', 's');
}
