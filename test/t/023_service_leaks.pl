# Descriptors, mappings, threads and memory stay flat, in a backend and in the
# service, over thousands of calls and after cancels.
use strict;
use warnings;

use Test::More;

use ServiceTest qw(await resources run service_pid start_server);

# A leak of 1 kB a call would exceed this.
my $NOISE_KB = 1500;

my $node = start_server(
	'best',
	'hashpart.pinned_memory = 16MB',
	'hashpart.gpu_memory = 128MB',
	'log_min_error_statement = panic');
my $session = $node->background_psql('postgres', on_error_stop => 0);
my $backend = $session->query_safe('SELECT pg_backend_pid()');
my $service = service_pid();

$session->query_safe(<<'SQL');
CREATE PROCEDURE calls(n int, commit_each bool) LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 1 .. n LOOP
		ASSERT try(20) = 'gpu';
		IF commit_each THEN COMMIT; END IF;
	END LOOP;
END $$;
SQL

# Timeouts of 1 to 10 ms strike at every step of a job.
sub cancel_calls
{
	my ($count) = @_;

	$session->query(
		join '',
		map({ sprintf <<~'SQL', 1 + $_ % 10 } 1 .. $count),
			SET statement_timeout = %d;
			SELECT count(hashpart_ids(ARRAY[g], 8)) FROM generate_series(1, 10000) g;
			SQL
		"RESET statement_timeout;\n" x 3);
	my $cancels = () = $session->{stderr} =~ /statement timeout/g;
	$session->{stderr} = '';
	return $cancels;
}

sub stays_flat
{
	my ($name, $work) = @_;
	my %idle_service = %{ resources($service) }{qw(descriptors threads)};
	my %before = map { $_ => resources($_) } $backend, $service;

	$work->();
	is($session->query_safe('SELECT try(20)'), 'gpu', "$name: calls work on");

	# The service notices in its own time that a client has gone.
	await(sub { resources($service)->{threads} <= $idle_service{threads} });
	for my $pid ($backend, $service)
	{
		my $who = $pid == $backend ? 'the backend' : 'the service';
		my $after = resources($pid);

		cmp_ok($after->{$_}, '<=', $before{$pid}{$_}, "$name: $_ of $who")
		  for qw(descriptors chunks);
		cmp_ok($after->{kb} - $before{$pid}{kb},
			'<', $NOISE_KB, "$name: memory of $who");
	}
	return;
}

$session->query_safe('CALL calls(500, true)');
cancel_calls(20);

stays_flat('3000 transactions',
	sub { $session->query_safe('CALL calls(3000, true)') });
stays_flat('3000 calls in one',
	sub { $session->query_safe('CALL calls(3000, false)') });
stays_flat('cancels',
	sub { cmp_ok(cancel_calls(200), '>=', 200, 'every call is cancelled') });

is(resources($backend)->{chunks}, 0, 'an idle backend maps no chunk');
is(run('SELECT count(*) FROM hashpart_progress'), 0, 'no call is left running');
is(service_pid(), $service, 'one service did it all');
$session->quit;

done_testing();
