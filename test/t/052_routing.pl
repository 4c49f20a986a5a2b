# hashpart_of and hashpart_load while other connections act.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $server = PostgreSQL::Test::Cluster->new('main');
$server->init;
$server->append_conf('postgresql.conf', 'shared_buffers = 1MB');
$server->start;

sub sql { my ($sql) = @_; return $server->safe_psql('postgres', $sql); }

sub session { return $server->background_psql('postgres', on_error_stop => 0); }

sub start_and_wait_for_lock
{
	my ($session, $sql) = @_;

	$session->query_until(qr/started/, "\\echo started\n$sql;\n");
	$server->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted')
	  or die "no wait in: $sql\n";
	return;
}

sql(<<~'SQL');
	CREATE EXTENSION hashpart;
	CREATE TABLE t (k int) PARTITION BY HASH (k);
	CREATE TABLE t_0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE t_1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO t SELECT generate_series(1, 100);
	SQL

my $key = sql('SELECT min(k) FROM t_1');
my ($user, $other, $holder) = map { session() } 1 .. 3;

subtest 'a partition that is detached concurrently' => sub {
	$user->query_safe("PREPARE leaf AS SELECT coalesce(hashpart_of('t', $key)::text, 'none')");
	is($user->query_safe('EXECUTE leaf'), 't_1', 'before');

	$holder->query_safe('BEGIN; SELECT count(*) FROM t');
	start_and_wait_for_lock($other, 'ALTER TABLE t DETACH PARTITION t_1 CONCURRENTLY');
	for my $level ('READ COMMITTED', 'REPEATABLE READ')
	{
		my $begin = "BEGIN ISOLATION LEVEL $level";
		my (undef, $leaf) = $server->psql('postgres', "$begin; INSERT INTO t VALUES ($key) RETURNING tableoid::regclass");

		is($user->query_safe("$begin; EXECUTE leaf; COMMIT"), $leaf || 'none', "pending, as INSERT sees it under $level");
	}
	$holder->query_safe('COMMIT');
	$other->query_safe('');
	is($user->query_safe('EXECUTE leaf'), 'none', 'after');

	sql('ALTER TABLE t ATTACH PARTITION t_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1)');
	is($user->query_safe('EXECUTE leaf'), 't_1', 'attached again');
};

subtest "a load has its statement's snapshot" => sub {
	sql('CREATE TABLE source AS SELECT 0 AS k');
	$holder->query_safe('SELECT pg_advisory_lock(1)');
	start_and_wait_for_lock($user,
		q{SELECT sum(row_count) FROM pg_advisory_xact_lock(1) w, hashpart_load('t', 'source' || w)});
	sql('INSERT INTO source VALUES (0)');
	$holder->query_safe('SELECT pg_advisory_unlock(1)');
	is($user->query_safe(''), 1, 'a row that was committed later is not loaded');
};

subtest 'a load that is watched, then canceled' => sub {
	my $before = sql('SELECT count(*) FROM t');

	$holder->query_safe('SELECT pg_advisory_lock(5000)');
	start_and_wait_for_lock($user, <<~'SQL');
		SET hashpart.work_mem = '64kB';
		SELECT hashpart_load('t',
			'SELECT g FROM generate_series(1, 9000) g WHERE g <> 5000 OR pg_advisory_xact_lock(g) IS NULL')
		SQL
	is(sql('SELECT phase, rows_done BETWEEN 3000 AND 5000 FROM hashpart_progress'), 'read|t', 'progress');

	sql('SELECT pg_cancel_backend(pid) FROM hashpart_progress');
	$user->query('');
	like($user->{stderr}, qr/canceling statement/, 'error');
	is(sql('SELECT count(*) FROM t'), $before, 'no rows');
	is(sql('SELECT count(*) FROM hashpart_progress'), 0, 'no progress');
};

# A table over a quarter of shared_buffers is scanned from where others are.
subtest 'a named table is read in physical order' => sub {
	sql('CREATE TABLE descending AS SELECT generate_series(50000, 1, -1) AS k');
	sql('CREATE INDEX ON descending (k); VACUUM descending');
	$holder->query_safe('BEGIN; DECLARE c CURSOR FOR TABLE descending; MOVE 30000 IN c');

	for my $setting ('enable_indexonlyscan = off', 'enable_seqscan = off')
	{
		isnt(sql("SET $setting; TABLE descending LIMIT 1"), 50_000, "$setting: a query starts elsewhere");
		is(sql(<<~"SQL"), 't', 'a load does not');
			SET $setting;
			TRUNCATE t;
			SELECT FROM hashpart_load('t', 'descending') WHERE row_count = 0;
			SELECT array_agg(k ORDER BY ctid) = array_agg(k ORDER BY k DESC) FROM t_0
			SQL
	}
	$holder->query_safe('COMMIT');
};

subtest 'a CSV file is loaded through file_fdw' => sub {
	plan skip_all => 'this PostgreSQL has no file_fdw'
	  unless -e $server->config_data('--pkglibdir') . '/file_fdw.so';

	my $file = $server->basedir . '/keys.csv';

	append_to_file($file, join '', "key\n", map { "$_\n" } 1 .. 100);
	is(sql(<<~"SQL"), "100\n5050", 'all of it');
		CREATE EXTENSION file_fdw;
		CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE csv (key int) SERVER files OPTIONS (filename '$file', format 'csv', header 'on');
		TRUNCATE t;
		SELECT sum(row_count) FROM hashpart_load('t', 'csv', 'k');
		SELECT sum(k) FROM t
		SQL
};

$_->quit for $user, $other, $holder;

done_testing();
