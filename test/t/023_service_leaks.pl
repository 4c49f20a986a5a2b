# Descriptors, mappings, threads and memory stay flat, in a backend and in the
# service, over thousands of calls and after cancels.
use strict;
use warnings;

use Test::More;

use LeakTest;
use ServiceTest qw(resources run service_pid start_server);

my $node = start_server(
	'best',
	'hashpart.pinned_memory = 16MB',
	'hashpart.gpu_memory = 128MB',
	'log_min_error_statement = panic');

# A leak of 1 kB a call would exceed this noise.
my $watch = LeakTest->new($node, 1500);
my ($session, $backend, $service) = @$watch{qw(session backend service)};

$session->query_safe(<<'SQL');
CREATE PROCEDURE calls(n int, commit_each bool) LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 1 .. n LOOP
		ASSERT try(20) = 'gpu';
		IF commit_each THEN COMMIT; END IF;
	END LOOP;
END $$;
SQL

my %work = (
	'3000 transactions' => sub { $session->query_safe('CALL calls(3000, true)') eq '' },
	'3000 calls in one' => sub { $session->query_safe('CALL calls(3000, false)') eq '' },
	cancels => sub {
		$watch->all_cancelled(200,
			'SELECT count(hashpart_ids(ARRAY[g], 8)) FROM (SELECT generate_series(1, 100000000) g) s');
	});

$session->query_safe('CALL calls(500, true)');
for my $name (sort keys %work)
{
	ok($watch->stays_flat($work{$name}), "$name leak nothing");
	is($session->query_safe('SELECT try(20)'), 'gpu', '... and calls work on');
}

is(resources($backend)->{chunks}, 0, 'an idle backend maps no chunk');
is(run('SELECT count(*) FROM hashpart_progress'), 0, 'no call is left running');
is(service_pid(), $service, 'one service did it all');
$session->quit;

done_testing();
