# 64 connections call without a pause, while their calls are cancelled at random.
# DURATION=n sets the seconds for each engine (default 60).
use strict;
use warnings;

use List::Util  qw(sum0);
use Time::HiRes qw(sleep time);

use Bench qw(attempt engines session sql wanted);
use Bench::Report;

my $CONNECTIONS = 64;
my $SECONDS = Bench::number_option('DURATION', 60, 3);
my $CANCEL_INTERVAL = 0.02;
my $TOLERATED_GROWTH = 1.25;
my $TITLE = "$CONNECTIONS connections for $SECONDS s, with random cancels";
my $CALLERS = q{FROM pg_stat_activity
	WHERE application_name = 'stress' AND backend_type = 'client backend'};

# Each case has a digest of its partitions, worked out in plain SQL.  A call
# returns its engine if it finds the same.
my $SET_UP = <<'SQL';
CREATE TABLE stress_rows AS
	SELECT g AS position, abs(hashint8(g)::int8) AS k FROM generate_series(1, 1000000) g;
VACUUM ANALYZE stress_rows;
CREATE TABLE stress_cases (n int, p int, input int8[], digest numeric, sizes numeric);
ALTER TABLE stress_cases ALTER input SET STORAGE EXTERNAL;
INSERT INTO stress_cases
SELECT n, p, ARRAY(SELECT k FROM stress_rows WHERE position <= n ORDER BY position),
	   sum(hash_array(keys)::int8 * (id + 1)), sum(cardinality(keys) * id)
FROM (VALUES (1000, 3), (30000, 64), (100000, 1000), (300000, 5000), (1000000, 256)) c(n, p),
	LATERAL (SELECT k % p AS id, array_agg(k ORDER BY position) AS keys
			 FROM stress_rows WHERE position <= n GROUP BY 1) partitions
GROUP BY n, p;

CREATE FUNCTION stress_call() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	c stress_cases;
	is_right bool;
BEGIN
	SELECT * INTO c FROM stress_cases ORDER BY random() LIMIT 1;
	IF c.n = 1000000 AND random() < 0.5 THEN
		SELECT sum(row_count * partition_id) = c.sizes INTO is_right
		FROM hashpart_offsets('stress_rows', 'k', c.p, 'identity');
	ELSE
		SELECT sum(hash_array(keys)::int8 * (partition_id + 1)) = c.digest INTO is_right
		FROM hashpart(c.input, c.p, 'identity') WHERE row_count > 0;
	END IF;
	RETURN CASE WHEN is_right THEN (hashpart_last_run()).engine ELSE 'wrong result' END;
END $$
SQL

sub proc_lines
{
	my ($pid, $name) = @_;

	open my $file, '<', "/proc/$pid/$name" or return;
	my @lines = <$file>;
	close $file;
	return @lines;
}

# Shared buffers count as resident once touched, so leave them out if possible.
sub private_mb
{
	my ($pid) = @_;
	my %kb = map { /^(RssAnon|VmRSS):\s*(\d+)/ } proc_lines($pid, 'status');

	return ($kb{RssAnon} // $kb{VmRSS} // 0) / 1024;
}

# Each prints its distinct lines, counted, once its backend is terminated.
sub start_caller
{
	my ($engine) = @_;

	local $ENV{PGAPPNAME} = 'stress';
	local $ENV{PGOPTIONS} = "-c hashpart.engine=$engine -c log_min_messages=fatal";
	open my $caller, '-|',
	  q{yes 'SELECT stress_call();' 2>/dev/null | psql -XAtq -v VERBOSITY=terse 2>&1 | sort | uniq -c}
	  or die "cannot run psql: $!\n";
	return $caller;
}

# Returns samples of memory for each third of the time; the first is a warm-up.
sub cancel_at_random
{
	my ($control, $backends, $service) = @_;
	my @thirds;

	for my $third (0 .. 2)
	{
		my $end = time + $SECONDS / 3;

		do
		{
			for (1 .. 10)
			{
				$control->query("SELECT pg_cancel_backend($backends->[rand @$backends])");
				sleep $CANCEL_INTERVAL;
			}
			push @{ $thirds[$third]{backends} }, sum0 map { private_mb($_) } @$backends;
			push @{ $thirds[$third]{service} }, private_mb($service) if $service;
		} while (time < $end);
	}
	return @thirds;
}

sub check_memory
{
	my (undef, $middle, $end) = @_;

	for my $who (sort keys %$middle)
	{
		my ($before, $after) = map { sum0(@$_) / @$_ } $middle->{$who}, $end->{$who};

		printf "    memory of the %s: %.0f MB in the second third, %.0f MB in the last\n",
		  $who, $before, $after;
		Bench::Report::problem("memory of the $who grew")
		  if $after > $before * $TOLERATED_GROWTH;
	}
	return;
}

sub check_outcomes
{
	my ($engine, @callers) = @_;
	my %outcomes;

	for my $line (map { readline $_ } @callers)
	{
		my ($count, $outcome) = $line =~ /^\s*(\d+) (.*)/;
		$outcomes{$outcome} += $count;
	}
	my $correct = delete $outcomes{$engine} or die "no call succeeded\n";
	my $cancelled = sum0 delete @outcomes{ grep { /user request/ } keys %outcomes };

	Bench::Report::figure(
		variant => 'between right results',
		engine => $engine,
		ms => 1000 * $SECONDS / $correct);
	print "    $correct calls right, $cancelled cancelled\n";
	Bench::Report::problem("$outcomes{$_} times: $_")
	  for grep { !/terminat|connection|processing the request/ } keys %outcomes;
	return;
}

sub stress
{
	my ($engine) = @_;
	my $control = session();
	my $service_pid = 'SELECT service_pid FROM hashpart_status()';
	my $service = $engine eq 'cpu' ? '' : $control->query($service_pid);
	my @callers = map { start_caller($engine) } 1 .. $CONNECTIONS;
	my $deadline = time + 60;
	my @backends;

	while (@backends < $CONNECTIONS && time < $deadline)
	{
		sleep 0.1;
		@backends = split /\n/, $control->query("SELECT pid $CALLERS AND query <> ''");
	}
	my @thirds = cancel_at_random($control, \@backends, $service);
	my $survivors = $control->query("SELECT count(*) $CALLERS");
	my @drivers = grep { /libcuda/ } map { proc_lines($_, 'maps') } @backends;

	$control->query("SELECT pg_terminate_backend(pid) $CALLERS");
	check_outcomes($engine, @callers);
	check_memory(@thirds);
	die "only $survivors connections lasted\n" if $survivors != $CONNECTIONS;
	return unless $service;

	die "a backend loaded the CUDA driver\n" if @drivers;
	die "the service was replaced\n" if $control->query($service_pid) ne $service;
	print $control->query(<<~'SQL'), "\n";
		SELECT format('    one service and context, with %s of device memory and %s pinned',
			pg_size_pretty(gpu_memory_used), pg_size_pretty(pinned_memory_used))
		FROM hashpart_status()
		SQL
	return;
}

if (wanted($TITLE))
{
	Bench::Report::begin_case($TITLE);
	sql($SET_UP);
	for my $engine (grep { $_ ne 'auto' } engines())
	{
		attempt(sub { stress($engine) });
	}
}
