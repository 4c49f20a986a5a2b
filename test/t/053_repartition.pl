# hashpart_repartition beside pg_dump, failures and other connections.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $server = PostgreSQL::Test::Cluster->new('main');
$server->init(allows_streaming => 'logical');
$server->append_conf('postgresql.conf', <<~'CONF');
	allow_in_place_tablespaces = on
	deadlock_timeout = 100ms
	restart_after_crash = on
	CONF
$server->start;

sub sql { my ($sql) = @_; return $server->safe_psql('postgres', $sql); }

sub session { return $server->background_psql('postgres', on_error_stop => 0); }

sub start_and_wait_for_lock
{
	my ($session, $sql) = @_;
	my $pid = $session->query_safe('SELECT pg_backend_pid()');

	$session->query_until(qr/started/, "\\echo started\n$sql;\n");
	$server->poll_query_until('postgres', "SELECT pg_blocking_pids($pid) <> '{}'")
	  or die "no wait in: $sql\n";
	return $pid;
}

# Waits for the session's statement, and returns its errors.
sub errors_of
{
	my ($session) = @_;

	$session->query('');
	my $errors = $session->{stderr};
	$session->{stderr} = '';
	return $errors;
}

sub dump_of
{
	my ($database, @options) = @_;
	my ($dump, $errors) = run_command([ 'pg_dump', @options, $server->connstr($database) ]);

	die $errors if $errors ne '';
	return $dump =~ s/^\\(?:un)?restrict .*//mgr;
}

subtest 'pg_dump cannot tell it from a table that was made by hand' => sub {
	sql(q{CREATE ROLE keeper; CREATE ROLE reader; CREATE TABLESPACE cold LOCATION ''; CREATE TABLESPACE fast LOCATION ''});
	for my $side ([ 'moved', 4 ], [ 'by_hand', 6 ])
	{
		my ($database, $modulus) = @$side;
		my @leaves = map { <<~"SQL" } 0 .. $modulus - 1;
			CREATE TABLE orders_$_ PARTITION OF orders FOR VALUES WITH (MODULUS $modulus, REMAINDER $_)
				WITH (fillfactor = 80) TABLESPACE cold;
			ALTER TABLE orders_$_ OWNER TO keeper, REPLICA IDENTITY FULL;
			ALTER INDEX orders_${_}_pkey SET TABLESPACE fast;
			GRANT SELECT ON orders_$_ TO reader;
			SQL

		sql("CREATE DATABASE $database");
		$server->safe_psql($database, <<~"SQL");
			CREATE EXTENSION hashpart;
			CREATE TABLE products (id int PRIMARY KEY);
			CREATE TABLE orders (
				id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, product int REFERENCES products,
				note text DEFAULT 'none' CHECK (note <> ''), size int GENERATED ALWAYS AS (length(note)) STORED
			) PARTITION BY HASH (id);
			CREATE INDEX ON orders (product, lower(note));
			CREATE TRIGGER quiet BEFORE UPDATE ON orders FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
			CREATE VIEW large AS SELECT * FROM orders WHERE size > 2;
			CREATE POLICY small ON orders TO reader USING (size < 2);
			@leaves
			INSERT INTO products SELECT generate_series(0, 9);
			INSERT INTO orders (product, note) SELECT g % 10, g FROM generate_series(1, 500) g
			SQL
	}
	$server->safe_psql('moved', q{SET default_tablespace = fast; SELECT hashpart_repartition('orders', 6)});
	is(dump_of('moved', '--schema-only'), dump_of('by_hand', '--schema-only'), 'schema');

	my $rows = 'SELECT tableoid::regclass, * FROM orders ORDER BY id';
	is($server->safe_psql('moved', $rows), $server->safe_psql('by_hand', $rows), 'rows');
};

# A connection that sets test.stop waits at that step until lock 1 is free.
sql(<<~'SQL');
	CREATE EXTENSION hashpart;
	CREATE FUNCTION pass(step text, k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		IF k = 500 AND current_setting('test.stop', true) = step THEN
			PERFORM pg_advisory_xact_lock_shared(1);
			IF current_setting('test.fail', true) = 'on' THEN RAISE 'failed in %', step; END IF;
		END IF;
		RETURN k;
	END $$;
	CREATE FUNCTION pass_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$
	BEGIN
		IF tg_tag = 'CREATE TABLE' AND to_regclass('t_1_new') IS NOT NULL THEN
			EXECUTE $q$SELECT pass('create', 500)$q$;
		ELSIF count(*) = 1 FROM pg_inherits WHERE inhparent = 't'::regclass THEN
			EXECUTE $q$SELECT pass('swap', 500)$q$;
		END IF;
	END $$;
	CREATE TABLE t (k int, v text) PARTITION BY HASH (pass('copy', k));
	CREATE INDEX ON t (pass('index', k));
	CREATE STATISTICS t_statistics ON (pass('analyze', k)) FROM t;
	SELECT hashpart_create_partitions('t', 2);
	INSERT INTO t SELECT g, 'row ' || g FROM generate_series(1, 1000) g;
	CREATE EVENT TRIGGER pass_ddl ON ddl_command_end EXECUTE FUNCTION pass_ddl();
	SQL

my @steps = qw(create copy index analyze swap);
my ($holder, $mover, $other) = map { session() } 1 .. 3;

sub stop_at
{
	my ($step, $modulus) = @_;

	$holder->query_safe('SELECT pg_advisory_lock(1)');
	$mover->query_safe("SET hashpart.work_mem = '64kB'; SET test.stop = '$step'");
	return start_and_wait_for_lock($mover, "SELECT sum(row_count) FROM hashpart_repartition('t', $modulus)");
}

sub release { return $holder->query_safe('SELECT pg_advisory_unlock(1)'); }

sub total { return sql('SELECT count(*) FROM t'); }

subtest 'a cancel, an error or a crash at any step leaves the table as it was' => sub {
	my $before = dump_of('postgres');

	for my $step (@steps)
	{
		sql('SELECT pg_cancel_backend(' . stop_at($step, 5) . ')');
		like(errors_of($mover), qr/canceling statement/, "$step: canceled");
		release();

		$mover->query_safe('SET test.fail = on');
		$mover->query(q{SELECT hashpart_repartition('t', 5)});
		like(errors_of($mover), qr/failed in $step/, "$step: failed");
		is(dump_of('postgres'), $before, "$step: unchanged by those");

		my $pid = stop_at($step, 5);
		my $position = -s $server->logfile;

		kill 'KILL', $pid;
		$server->wait_for_log(qr/ready to accept connections/, $position);
		$_->{run}->finish for $holder, $mover, $other;
		($holder, $mover, $other) = map { session() } 1 .. 3;
		is(dump_of('postgres'), $before, "$step: unchanged by kill -9");
	}
};

subtest 'readers go on until the swap, and writers wait' => sub {
	my %phases = (create => 'plan', copy => 'read', index => 'output', analyze => 'output');
	my $modulus = 2;

	for my $step (sort keys %phases)
	{
		my $before = total();

		stop_at($step, ++$modulus);
		is(sql('SELECT phase FROM hashpart_progress'), $phases{$step}, "$step: phase");
		is(sql('SELECT rows_done FROM hashpart_progress'), $before, "$step: rows done")
		  if $phases{$step} eq 'output';
		is(total(), $before, "$step: a reader");
		for my $write ('DELETE FROM t', 'DELETE FROM t_0', 'SELECT FROM t FOR UPDATE')
		{
			like(($server->psql('postgres', "SET lock_timeout = 1; $write"))[2], qr/lock timeout/, "$step: $write");
		}

		start_and_wait_for_lock($other, 'INSERT INTO t VALUES (-1)');
		release();
		is($mover->query_safe(''), $before, "$step: all rows are moved");
		$other->query_safe('');
		is(total(), $before + 1, "$step: the writer's row arrives");
	}

	for my $level ('READ COMMITTED', 'REPEATABLE READ')
	{
		my $before = total();

		stop_at('swap', ++$modulus);
		start_and_wait_for_lock($other, "BEGIN ISOLATION LEVEL $level; SELECT count(*) FROM t; COMMIT");
		release();
		$mover->query_safe('');
		is($other->query_safe(''), $before, "a reader under $level waits for the swap, and sees all rows");
	}
};

subtest "rows that are newer than the caller's snapshot are moved too" => sub {
	for my $level ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE')
	{
		my $before = total();

		$mover->query_safe("BEGIN ISOLATION LEVEL $level; SELECT 1");
		sql('INSERT INTO t VALUES (-2)');
		$other->query_safe(q{BEGIN; INSERT INTO t VALUES (-3); UPDATE t SET v = v || '+' WHERE k = 1});
		start_and_wait_for_lock($mover, q{SELECT sum(row_count) FROM hashpart_repartition('t', 3); COMMIT});
		$other->query_safe('COMMIT');
		is($mover->query_safe(''), $before + 2, $level);
	}
	is(sql('SELECT v FROM t WHERE k = 1'), 'row 1+++', 'each update is kept');
};

subtest 'an older snapshot sees the rows as they were moved' => sub {
	$other->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
	sql('INSERT INTO t VALUES (-4)');
	my $moved = sql(q{SELECT sum(row_count) FROM hashpart_repartition('t', 4)});
	sql('INSERT INTO t VALUES (-5)');
	is($other->query_safe('SELECT count(*) FROM t; COMMIT'), $moved, 'and no later one');
};

subtest 'a reader that turns writer deadlocks with the swap' => sub {
	my $before = total();

	$other->query_safe(q{BEGIN; SET LOCAL deadlock_timeout = '1h'; SELECT count(*) FROM t});
	stop_at('index', 7);
	start_and_wait_for_lock($other, 'INSERT INTO t VALUES (-6); COMMIT');
	release();
	like(errors_of($mover), qr/deadlock detected.*use LOCK TABLE first/s, 'the error has a hint');
	$other->query_safe('');
	is(sql('SELECT count(*), count(DISTINCT tableoid) FROM t'), ($before + 1) . '|4', 'the writer wins');
};

subtest 'what others do to the leaves meanwhile is not lost' => sub {
	stop_at('index', 2);
	sql('GRANT SELECT ON t_0, t_1, t_2, t_3 TO reader');
	release();
	$mover->query_safe('');
	is(sql(q{SELECT has_table_privilege('reader', 't_1', 'SELECT')}), 't', 'a grant');

	stop_at('index', 3);
	sql('CREATE VIEW over_leaf AS TABLE t_1');
	release();
	like(errors_of($mover), qr/view over_leaf depends on it/, 'a view');
	sql('DROP VIEW over_leaf');
};

subtest 'a partition that is being detached is refused' => sub {
	$holder->query_safe('BEGIN; SELECT count(*) FROM t');
	sql('SELECT pg_cancel_backend('
		  . start_and_wait_for_lock($other, 'ALTER TABLE t DETACH PARTITION t_1 CONCURRENTLY') . ')');
	errors_of($other);
	$holder->query_safe('COMMIT');
	like(($server->psql('postgres', q{SELECT hashpart_repartition('t', 3)}))[2],
		qr/"t_1" because it is being detached/, 'by name');
	is(sql(q{SELECT count(*) FROM hashpart_create_partitions('t', 2)}), 0, 'and leaves no gap');
	sql(<<~'SQL');
		ALTER TABLE t DETACH PARTITION t_1 FINALIZE;
		ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
		SELECT format('ALTER TABLE t_1 DROP CONSTRAINT %I', conname) FROM pg_constraint WHERE conrelid = 't_1'::regclass \gexec
		SQL
};

$_->quit for $holder, $mover, $other;

subtest 'replicated tables are refused' => sub {
	my $publisher = $server->connstr('by_hand') =~ s/'/''/gr;
	my $call = q{SELECT hashpart_repartition('orders', 2)};

	$server->safe_psql('by_hand', 'CREATE PUBLICATION everything FOR TABLES IN SCHEMA public');
	$server->safe_psql('moved',
		"CREATE SUBSCRIPTION follower CONNECTION '$publisher' PUBLICATION everything
		 WITH (enabled = off, create_slot = off, slot_name = NONE)");
	like(($server->psql('by_hand', $call))[2], qr/it is in publication everything/, 'published');
	like(($server->psql('moved', $call))[2], qr/subscription follower writes to it/, 'subscribed');
};

subtest 'what is committed survives a crash' => sub {
	my $rows = q{SET enable_seqscan = off; SELECT * FROM t WHERE pass('index', k) > -99 ORDER BY k, v};
	my $before = sql($rows);

	sql(q{SELECT hashpart_repartition('t', 9)});
	$server->stop('immediate');
	$server->start;
	is(sql($rows), $before, 'rows, by the index');
	is(sql('SELECT count(DISTINCT tableoid) FROM t'), 9, 'leaves');
};

subtest 'it keeps to its memory' => sub {
	my $confined = session();

	sql(<<~'SQL');
		CREATE UNLOGGED TABLE filler AS SELECT g AS k, repeat('x', 300) AS v FROM generate_series(1, 250000) g;
		CREATE TABLE large (LIKE filler) PARTITION BY HASH (k);
		SELECT hashpart_create_partitions('large', 2);
		SELECT hashpart_load('large', 'filler')
		SQL
	system_or_bail('prlimit', '--data=40000000', '--pid=' . $confined->query_safe(<<~'SQL'));
		SET hashpart.engine = cpu; SET hashpart.work_mem = '8MB'; SET default_statistics_target = 1;
		SELECT pg_backend_pid()
		SQL
	is($confined->query_safe(q{SELECT sum(row_count) FROM hashpart_repartition('large', 64)}),
		250_000, 'all rows are moved');
	$confined->query('SELECT cardinality(array_agg(v)) FROM large');
	like($confined->{stderr}, qr/out of memory/, 'whereas they do not fit');
	$confined->quit;
};

done_testing();
