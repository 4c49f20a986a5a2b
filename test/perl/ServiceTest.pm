# What the GPU service's tests share.  Each has one server at a time.
package ServiceTest;

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw(await await_end await_sleep backend_waits begin fault finish
  has_ended logged occurrences proc_file processes_of reload resources run
  service_pid start_server status supervisor_pid with_timeout);

my $node;

# try(n) partitions n keys, compares the result with plain SQL's, and returns
# the engine that was used.
my $SET_UP = <<'SQL';
CREATE EXTENSION hashpart;
CREATE FUNCTION try(n int DEFAULT 1000) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
	input int8[] := ARRAY(SELECT (random() * 1e12)::int8 FROM generate_series(1, n));
BEGIN
	IF ARRAY(SELECT k FROM hashpart(input, 7, 'identity'), unnest(keys) k) <>
		ARRAY(SELECT k FROM unnest(input) WITH ORDINALITY u(k, i) ORDER BY k % 7, i)
	THEN
		RETURN 'wrong rows';
	END IF;
	RETURN (hashpart_last_run()).engine;
END $$;
SQL

# The device is "stand-in", "real", "faulty" (see test/gpu/illegal_access.c), or
# "best": real if the tests require a GPU.
sub start_server
{
	my ($device, @settings) = @_;

	$device = $ENV{HASHPART_REQUIRE_GPU} ? 'real' : 'stand-in'
	  if $device eq 'best';

	$ENV{HASHPART_TEST_SERVICE} = $device eq 'stand-in' ? 1 : $device;
	$node = PostgreSQL::Test::Cluster->new($device =~ tr/-/_/r);
	$node->init(allows_streaming => 1);

	# A standby may lag behind a checkpoint.
	$node->append_conf('postgresql.conf', 'wal_keep_size = 1GB');
	$node->append_conf(
		'postgresql.conf', join "\n",
		'hashpart.engine = gpu', 'max_connections = 40',
		'shared_buffers = 32MB', 'log_statement = none',
		'parallel_setup_cost = 0', @settings);
	$node->start;
	$node->safe_psql('postgres', $SET_UP);
	return $node;
}

# Starts statements in a new connection, without waiting for them.
sub begin
{
	my (@statements) = @_;
	my %session = (output => '');

	$session{harness} = IPC::Run::start(
		[
			qw(psql -XAtq -d), $node->connstr('postgres'),
			map { ('-c', $_) } 'SELECT pg_backend_pid()', @statements
		],
		'>&', \$session{output},
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
	$session{harness}->pump until $session{output} =~ /\n/;
	$session{output} =~ s/\A(\d+)\n// or croak $session{output};
	$session{pid} = $1;
	return \%session;
}

# Returns the results and errors.
sub finish
{
	my ($session) = @_;

	$session->{harness}->finish;
	return $session->{output} =~ s/\n\z//r;
}

sub run
{
	my (@statements) = @_;

	return finish(begin(@statements));
}

# The timeout ends with the statement, and so cannot strike the next SET.
sub with_timeout
{
	my ($milliseconds, $statement) = @_;

	return "SET LOCAL statement_timeout = $milliseconds; $statement";
}

# Returns true once the condition is, and dies if that takes too long.
sub await
{
	my ($condition) = @_;
	my $deadline = time + $PostgreSQL::Test::Utils::timeout_default;

	until ($condition->())
	{
		croak 'timed out' if time > $deadline;
		sleep 0.02;
	}
	return 1;
}

sub backend_waits
{
	my ($session, $event_type) = @_;
	my $query =
	  "SELECT wait_event_type FROM pg_stat_activity WHERE pid = $session->{pid}";

	return await(sub { run($query) eq ($event_type // 'Extension') });
}

sub status
{
	my ($columns) = @_;

	return run("SELECT $columns FROM hashpart_status()");
}

sub service_pid
{
	return status('service_pid') =~ /\A(\d+)\z/ ? $1 : croak status('reason');
}

sub proc_file
{
	my ($pid, $name) = @_;

	return eval { slurp_file("/proc/$pid/$name") } // '';
}

sub supervisor_pid
{
	return proc_file(service_pid(), 'status') =~ /^PPid:\s*(\d+)/m
	  ? $1
	  : croak 'the service has no parent';
}

# An orphan stays a zombie in a container that has no init process.
sub has_ended
{
	my ($pid) = @_;

	return proc_file($pid, 'status') !~ /^State:\s*[^ZX\s]/m;
}

sub await_end
{
	my ($pid) = @_;

	return await(sub { has_ended($pid) });
}

# Returns once all of a process's threads have dealt with what woke them.
sub await_sleep
{
	my ($pid) = @_;

	return await(
		sub {
			!grep { proc_file($pid, "task/$_/status") =~ /^State:\s*[RD]/m }
			  map { m{(\d+)\z} } glob "/proc/$pid/task/*";
		});
}

# All that run in a server's data directory, even as they exit
sub processes_of
{
	my ($server) = @_;

	return grep { (readlink("/proc/$_/cwd") // '') eq $server->data_dir }
	  map { m{(\d+)\z} } glob '/proc/[0-9]*';
}

sub resources
{
	my ($pid) = @_;
	my ($kb) = proc_file($pid, 'status') =~ /^VmRSS:\s*(\d+)/m;
	my @chunks = proc_file($pid, 'maps') =~ /memfd:hashpart/g;
	my @descriptors = map { readlink // () } glob "/proc/$pid/fd/*";

	return {
		descriptors => scalar @descriptors,
		sockets => scalar(grep { /^socket:/ } @descriptors),
		threads => scalar(() = glob "/proc/$pid/task/*"),
		chunks => scalar @chunks,
		kb => $kb
	};
}

# Returns once new connections have the setting.
sub reload
{
	my ($name, $value) = @_;

	$node->append_conf('postgresql.conf', "$name = $value");
	$node->reload;
	return await(sub { run("LOAD 'hashpart'", "SHOW $name") eq $value });
}

# Turns one of test/service/stand_in.c's faults on or off.
sub fault
{
	my ($name, $on) = @_;
	my $file = $node->data_dir . "/fault.$name";

	return $on ? append_to_file($file, '') : unlink $file;
}

sub occurrences
{
	my ($pattern) = @_;

	return scalar(() = slurp_file($node->logfile) =~ /$pattern/g);
}

# As occurrences(), for what another process logs in its own time
sub logged
{
	my ($pattern) = @_;

	await(sub { occurrences($pattern) });
	return occurrences($pattern);
}

1;
