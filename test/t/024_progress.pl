# hashpart_progress follows running calls, and shows each to the right people.
use strict;
use warnings;

use Test::More;

use ServiceTest qw(await backend_waits begin finish run start_server);

my $node = start_server('stand-in', 'hashpart.engine = cpu');

run(<<'SQL');
CREATE ROLE alice LOGIN;
CREATE ROLE bob;
CREATE ROLE monitor IN ROLE pg_read_all_stats;
CREATE TABLE t AS SELECT g AS k FROM generate_series(1, 100000) g;
ANALYZE t;
GRANT SELECT ON t TO alice;
CREATE VIEW pausing AS
	SELECT k FROM t WHERE k <> 90000 OR pg_advisory_xact_lock_shared(1) IS NOT NULL;
GRANT SELECT ON pausing TO alice
SQL

my $gate = $node->background_psql('postgres');

# Returns a session of alice's that has stopped nine tenths into its source.
sub begin_paused
{
	my ($source) = @_;

	$gate->query_safe('SELECT pg_advisory_lock(1)');
	my $session = begin(
		'SET SESSION AUTHORIZATION alice',
		"SET hashpart.work_mem = '256kB'",
		"SELECT sum(row_count) FROM hashpart_offsets(\$\$$source\$\$, 'k', 4)");
	backend_waits($session, 'Lock');
	return $session;
}

sub resume
{
	my ($session) = @_;

	$gate->query_safe('SELECT pg_advisory_unlock(1)');
	return finish($session);
}

sub calls
{
	return run('SELECT count(*) FROM hashpart_progress');
}

is(calls(), 0, 'no call runs at first');

my $session = begin_paused('pausing');
my $view = <<'SQL';
SELECT pid, phase, rows_done BETWEEN 1 AND 90000, rows_expected BETWEEN 90000 AND 100000
FROM hashpart_progress
SQL
is(run($view), "$session->{pid}|read|t|t", 'a call shows its phase and rows');
is(run("SET ROLE $_", $view), "$session->{pid}|read|t|t", "... to $_")
  for qw(alice monitor);
is(run('SET ROLE bob', $view), "$session->{pid}|||", '... but to bob only its pid');
is(resume($session), 100_000, 'the call ends');
is(calls(), 0, '... and leaves the view');

$session =
  begin_paused("SELECT row_count AS k FROM hashpart_offsets('pausing', 'k', 3)");
is(calls(), 2, 'nested calls have a row each');
resume($session);

for my $function (qw(pg_cancel_backend pg_terminate_backend))
{
	$session = begin_paused('pausing');
	run("SELECT $function($session->{pid})");
	ok(await(sub { calls() == 0 }), "$function clears the row");
	resume($session);
}

is( run(<<~'SQL', 'SELECT count(*) FROM hashpart_progress'), 0,
		DO $$ BEGIN
			PERFORM hashpart_offsets('SELECT 1 / (k - 5) AS k FROM t', 'k', 4);
		EXCEPTION WHEN division_by_zero THEN
			ASSERT NOT EXISTS (SELECT FROM hashpart_progress);
		END $$
		SQL
	'a caught error clears the row');
$gate->quit;

# A lock table that overflows takes the server's spare shared memory for good.
$node->restart;
like(
	run('SELECT count(pg_advisory_xact_lock(g)) FROM generate_series(1, 1000000) g'),
	qr/out of shared memory/,
	'shared memory is used up');
is(run('SET hashpart.engine = auto', 'SELECT try(), try()', 'TABLE hashpart_progress'),
	'cpu|cpu', '... and calls still work');

done_testing();
