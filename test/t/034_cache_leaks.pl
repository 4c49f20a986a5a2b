# Descriptors, mappings, threads and memory stay flat over many cached calls,
# loads and cancels.  A load shows its progress.
use strict;
use warnings;

use Test::More;

use CacheTest   qw(cache create_table served sql start_cache_server);
use LeakTest;
use ServiceTest qw(await begin finish resources service_pid);

# With one chunk there is none to spare, so every stream maps slots of its own.
my $node = start_cache_server(
	'best', 16,
	'hashpart.pinned_memory = 16MB',
	'log_min_error_statement = panic');

create_table('t', 300);
create_table('medium', 20_000);
create_table('large', 200_000);
cache($_) for qw(t large);
sql(<<'SQL');
DELETE FROM t WHERE ctid = '(0,1)';
CREATE PROCEDURE calls(n int) LANGUAGE plpgsql AS $$
BEGIN
	FOR i IN 1 .. n LOOP
		PERFORM FROM hashpart_offsets('t', 'k', 4);
		ASSERT (hashpart_last_cache_use()).cached_rows > 0;
		PERFORM FROM hashpart_scan('t', 'k', 4) AS (p int, o int8, v int8[]) LIMIT 1 + i % 5;
		ASSERT (hashpart_last_cache_use()).cached_rows > 0;
	END LOOP;
END $$;
CREATE PROCEDURE loads(n int) LANGUAGE plpgsql AS $$
DECLARE
	loaded record;
BEGIN
	FOR i IN 1 .. n LOOP
		SELECT min(row_count), max(reason) INTO loaded FROM hashpart_cache('medium');
		ASSERT loaded.min = 20000, 'the load gave ' || loaded;
		ASSERT hashpart_uncache('medium') > 0, 'nothing was freed';
	END LOOP;
END $$;
SQL

# A leak of 1 kB a call, or of one load in ten, would exceed this noise.
my $watch = LeakTest->new($node, 900);
my ($session, $backend, $service) = @$watch{qw(session backend service)};

my %work = (
	calls => sub { $session->query_safe('CALL calls(500)') eq '' },
	loads => sub { $session->query_safe('CALL loads(50)') eq '' },
	'cancelled streams' => sub {
		$watch->all_cancelled(50, <<~'SQL');
			SELECT pg_sleep(600) FROM hashpart_scan('large', 'k', 64) AS (p int, o int8, v int8[])
			SQL
	},
	'cancelled loads' => sub {
		my $all = $watch->all_cancelled(50, 'CALL loads(1000000)');

		sql("SELECT hashpart_uncache('medium')");
		return $all;
	});

ok($watch->stays_flat($work{$_}), "$_ leak nothing") for sort keys %work;

is(resources($backend)->{chunks}, 0, 'an idle backend maps no slot');
is(served('large'), 'all', 'the cache still serves');
is(service_pid(), $service, '... from the same service');
$session->quit;

{
	my $loader = begin(<<~'SQL');
		DO $$ BEGIN LOOP
			PERFORM hashpart_uncache('large');
			PERFORM hashpart_cache('large');
		END LOOP; END $$
		SQL
	ok(await(sub { sql(<<~"SQL") }), 'a load shows how far it is');
		SELECT true FROM hashpart_progress
		WHERE pid = $loader->{pid} AND phase IN ('read', 'store')
			AND rows_done BETWEEN 1 AND 199999 AND rows_expected = 200000
		SQL
	sql("SELECT pg_cancel_backend($loader->{pid})");
	finish($loader);
	is(sql('SELECT count(*) FROM hashpart_progress'), 0, '... until it ends');
}

done_testing();
