# Fused nodes at a size that takes all threads, when the service dies or a query
# is cancelled, on a standby, and in other encodings and time zones.  The GPU is
# emulated unless the tests require one.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

use CacheTest qw(cache served sql start_cache_server vacuum);
use LeakTest;
use ServiceTest qw(await await_end await_sleep backend_waits begin fault finish resources run service_pid status);

my $node = start_cache_server(
	$ENV{HASHPART_REQUIRE_GPU} ? 'real' : 'stand-in', 64,
	'hashpart.engine = cpu',
	'session_preload_libraries = hashpart',
	'max_parallel_workers_per_gather = 2',
	'hashpart.cache_upkeep = off',
	'shared_buffers = 128MB',
	'autovacuum = off',
	'jit = off',
	'log_min_error_statement = panic');

my $FIXTURE = slurp_file('test/fixtures/programs.sql');
my $FORCE = 'SET hashpart.enable_join = force; SET hashpart.enable_agg = force';
my $ON_GPU = 'SET hashpart.engine = gpu';

# A third of the facts have one key.  "far" is the key again, spread over 64 bits.
sql($FIXTURE, <<'SQL');
CREATE TABLE facts WITH (fillfactor = 70) AS
SELECT g AS id, k, hashint8extended(k, 0) AS far, 'word ' || g % 11 AS word, (g % 1000 / 8.0)::numeric(8, 2) AS price
FROM generate_series(1, 300000) g,
	LATERAL (SELECT CASE WHEN g % 3 = 0 THEN 7 WHEN g % 101 > 0 THEN abs(hashint4(g) % 50000) END) v(k);
CREATE TABLE kinds AS
SELECT g AS id, k, hashint8extended(k, 0) AS far, md5(k::text) AS name
FROM generate_series(1, 60000) g, LATERAL (SELECT CASE WHEN g = 1 THEN 7 WHEN g % 97 > 0 THEN 20000 + g % 45000 END) v(k);
CREATE TABLE small AS SELECT g AS id, g % 7 AS k, 'word ' || g % 5 AS word FROM generate_series(1, 300) g;

-- Another connection can change what this gives, in the middle of a query.
CREATE SEQUENCE width;
CREATE FUNCTION peek(regclass) RETURNS int8 STABLE STRICT LANGUAGE internal AS 'pg_sequence_last_value';
SQL
for my $table (qw(facts kinds small))
{
	vacuum($table);
	is(cache($table), '', "$table is cached");
	is(sql($ON_GPU, "SELECT count(reason) FROM hashpart_cache('$table')"), 0, '... and on the GPU');
}
sql(<<'SQL');
UPDATE facts SET k = k + 1, price = price * 2, word = 'new' WHERE id % 20000 < 40;
DELETE FROM facts WHERE id BETWEEN 150000 AND 153000;
DELETE FROM kinds WHERE id % 9000 = 0;
SQL

sub judge
{
	my ($query, @settings) = @_;

	return run(@settings, "SELECT judge(\$q\$$query\$q\$)");
}

my $SUMS = 'count(*), count(f.id), count(d.id), sum(f.id::int8 * d.id), sum(price)';
my $REPORT = "SELECT word, $SUMS FROM facts f JOIN kinds d USING (k) GROUP BY word";

subtest 'many segments, on several threads' => sub {
	my @queries = (
		$REPORT,
		(   map {
				my ($key) = $_;

				(   (map { "SELECT $SUMS FROM facts f $_ JOIN kinds d USING ($key)" } qw(LEFT RIGHT FULL)),
					map {
						(   "SELECT count(*), sum(id) FROM facts f WHERE $_ (SELECT FROM kinds d WHERE d.$key = f.$key)",
							"SELECT count(*), sum(id) FROM kinds d WHERE $_ (SELECT FROM facts f WHERE d.$key = f.$key AND f.id > d.id)")
					} 'EXISTS',
					'NOT EXISTS')
			} qw(k far)),
		'SELECT f.id, name FROM facts f JOIN kinds d ON f.far = d.far AND f.id % 10 = d.id % 10',
		'SELECT id / 2 % 140000, count(*), sum(price), min(k) FROM facts GROUP BY 1',
		'SELECT far, word, count(*), max(id) FROM facts GROUP BY 1, 2 HAVING count(*) > 1',
		'SELECT name, avg(price) FROM facts JOIN kinds USING (far) GROUP BY name',
		'SELECT word, count(DISTINCT far) FROM facts GROUP BY word',
		'SELECT word, count(DISTINCT far), sum(DISTINCT price), count(*) FROM facts GROUP BY word',
		'SELECT far, sum(price) FROM facts GROUP BY far ORDER BY 2 DESC, 1 LIMIT 20');

	for my $engine (qw(cpu gpu))
	{
		my $setting = "SET hashpart.engine = $engine";

		is(judge($_, $setting), $engine, $_) for @queries;
		like(
			sql($FORCE, $setting, "EXPLAIN ANALYZE $REPORT"),
			qr/on facts f.*\n.*Engine: $engine\n.*Cached Rows: 2\d{5}\n.*Heap Rows: [1-9]/,
			'changed pages came from the heap, and the others from the cache');
	}
	cmp_ok(resources(service_pid())->{threads}, '>=', 3, 'the service has had two helpers');
};

subtest "a join's table sieves the rows of the groups that look it up" => sub {
	my $few = '(SELECT id, k, far, name, id % 11 AS rest FROM kinds WHERE id < 200) d';
	my %groups = (
		'close keys' => [ 'k, sum(price) AS n FROM facts GROUP BY k', 'USING (k)' ],
		'keys far apart' => [ 'far, max(id) AS n FROM facts GROUP BY far', 'USING (far)' ],
		'two keys' => [ 'k, id % 11 AS rest, count(*) AS n FROM facts GROUP BY 1, 2', 'USING (k, rest)' ],
		'two keys that do not fit in a word' =>
		  [ 'k, far, count(*) AS n FROM facts GROUP BY 1, 2', 'USING (k, far)' ],
		'texts' => [ 'name, count(*) AS n FROM kinds GROUP BY name', 'USING (name)' ],
		'groups of groups' => [ 'k, count(DISTINCT word) AS n FROM facts GROUP BY k', 'USING (k)' ]);
	my $groups_made = sub {
		my @rows = sql($FORCE, @_) =~ /HashpartAgg.*actual rows=(\d+)/g;

		return $rows[-1];
	};

	for my $setting (map { "SET hashpart.engine = $_" } qw(cpu gpu))
	{
		for my $name (sort keys %groups)
		{
			my ($grouping, $condition) = @{ $groups{$name} };
			my ($inner, $outer, $left) =
			  map { "SELECT d.id, n FROM (SELECT $grouping) g $_ JOIN $few $condition" } qw(INNER RIGHT LEFT);

			like(judge($_, $setting), qr/^.pu$/, "$name: the rows are right") for $inner, $outer, $left;
			cmp_ok($groups_made->($setting, "EXPLAIN (ANALYZE, TIMING OFF) $inner"), '<', 200, '... from few groups');
		}
		like(
			run($FORCE, $setting, "SELECT n FROM (SELECT k, sum(1 / (id - 2)) AS n FROM facts GROUP BY k) g
				JOIN $few USING (k) WHERE k <> 7"),
			qr/division by zero/,
			'an error in a group that has no match is not hidden');
	}
};

subtest 'the arms of a UNION ALL share the plan of a NOT IN' => sub {
	my $query = 'SELECT count(*), sum(id)
		FROM (SELECT g FROM generate_series(1, 20) g UNION ALL SELECT id FROM facts UNION ALL SELECT id FROM kinds) u(id)
		WHERE id NOT IN (SELECT id FROM small GROUP BY id)';

	like(sql($FORCE, "EXPLAIN $query"), qr/Function Scan.*HashpartScan\) on facts/s, 'a stock arm reads it first');
	is(sql($FORCE, "SET hashpart.engine = $_", $query), sql($query), "the $_ reads it from its start") for qw(cpu gpu);
};

subtest 'auto runs a program where more of its pages are cached' => sub {
	my $join = 'SELECT count(*), sum(id) FROM on_cpu JOIN on_gpu USING (id)';

	for my $larger (qw(cpu gpu))
	{
		for my $engine (qw(cpu gpu))
		{
			my $rows = $engine eq $larger ? 9000 : 900;

			sql("CREATE TABLE on_$engine AS SELECT generate_series(1, $rows) AS id");
			vacuum("on_$engine");
			sql("SET hashpart.engine = $engine", "SELECT hashpart_cache('on_$engine')");
		}
		is(judge($join, 'SET hashpart.engine = auto'), $larger, "on the $larger");
		sql('DROP TABLE on_cpu, on_gpu');
	}
};

subtest 'the limits of a GPU' => sub {
	my $many = '(SELECT f.id * 100 + s.id AS id, far, price FROM facts f JOIN small s ON s.k = f.id % 7 WHERE s.id < 60)';
	my %oversized = (
		groups => "SELECT count(*), sum(n) FROM (SELECT id, far, count(*) AS n FROM $many m GROUP BY 1, 2) g",
		'rows of a join' => "SELECT count(*), count(a.id), sum(a.far % 9 + b.far % 7), sum(a.price * b.price)
			FROM $many a FULL JOIN $many b ON a.id = b.id + 7");
	my $sums = join ', ', map { "sum(id % $_)" } 2 .. 201;
	my $all_at_once = join ' + ', map { "id % $_" } 2 .. 201;

	for my $name (sort keys %oversized)
	{
		is(judge($oversized{$name}, $ON_GPU), 'gpu', "more $name than hashpart.gpu_memory holds");
		like(sql($FORCE, $ON_GPU, "EXPLAIN ANALYZE $oversized{$name}"), qr/Parts: \d/, '... are taken in parts');
	}
	is(judge("SELECT $sums FROM small", $ON_GPU), 'gpu', '200 aggregates');
	like(
		judge("SELECT $sums, sum($all_at_once) FROM small", $ON_GPU),
		qr/stock: a row has too many values/,
		'... whose values are all needed again');
	like(
		judge('SELECT id, sum(price) FROM facts GROUP BY id', $ON_GPU, "SET hashpart.work_mem = '4MB'"),
		qr/stock: .*raise hashpart.work_mem/,
		'a result that is too large for the host');
};

# It has 10^10 pairs.
my $EXPLOSION = 'SELECT count(*), sum(a.id % b.id) FROM facts a JOIN facts b USING (k)';

sub cpu_ticks
{
	my ($pid) = @_;
	my @fields = split ' ', slurp_file("/proc/$pid/stat") =~ s/.*\) //sr;

	return $fields[11] + $fields[12];
}

# Returns once the service has done far more work than the inputs take.
sub begin_explosion
{
	my (@statements) = @_;
	my $service = service_pid();
	my $ticks = cpu_ticks($service);
	my $session = begin($FORCE, @statements);

	await(sub { cpu_ticks($service) > $ticks + 20 });
	return $session;
}

for my $engine (qw(cpu gpu))
{
	subtest "a cancel on the $engine" => sub {
		my $service = service_pid();
		my $session = begin_explosion(
			"SET hashpart.engine = $engine",
			"$EXPLOSION JOIN facts c USING (k)",
			'SELECT pg_sleep(600)', "SELECT judge('$REPORT')");

		sql("SELECT pg_cancel_backend($session->{pid})");
		backend_waits($session, 'Timeout');
		ok(await_sleep($service), "stops the service's threads");
		sql("SELECT pg_cancel_backend($session->{pid})");
		like(finish($session), qr/\A(ERROR:  canceling statement due to user request\n){2}$engine\z/, 'and the connection goes on');
		is(service_pid(), $service, '... with the same service');
	};
}

subtest 'more large programs than cores' => sub {
	my $large = 'SELECT count(*), sum(a.k + b.k) FROM facts a JOIN facts b USING (id)';
	my $rows = sql($large);
	my $endless = begin_explosion("$EXPLOSION JOIN facts c USING (k)");
	my @sessions = map { begin($FORCE, ($large) x 3, "EXPLAIN ANALYZE $large") } 1 .. 8;

	like(finish($_), qr/\A(\Q$rows\E\n){3}.*HashpartAgg.*\n *Engine: cpu/, 'one ends beside one that never does')
	  for @sessions;
	sql("SELECT pg_cancel_backend($endless->{pid})");
	like(finish($endless), qr/due to user request/, '... and was still running');
};

subtest 'leaks' => sub {
	my $join = 'FROM small a JOIN small b USING (word)';
	my $rescans = "SELECT (SELECT count(*) $join WHERE a.id < g) FROM generate_series(1, 300) g";
	my $fault = "SELECT max(a.id * 1e17 * b.id) $join WHERE a.id < 4";

	is(judge($rescans), 'cpu', 'rescans run programs');
	like(judge($fault), qr/stock: a value is beyond the engine/, 'a fault ends its program');
	sql(<<~'SQL');
		CREATE PROCEDURE run_often(query text, n int) LANGUAGE plpgsql AS $$
		BEGIN
			FOR i IN 1 .. n LOOP
				BEGIN
					EXECUTE query;
				EXCEPTION WHEN division_by_zero THEN
				END;
			END LOOP;
		END $$
		SQL

	# A leak of 3 kB a program would exceed this noise.
	my $watch = LeakTest->new($node, 900);
	my $session = $watch->{session};
	my %repeated = (
		programs => [ "SELECT word, count(*) $join WHERE a.id < 4 GROUP BY word", 300 ],
		faults => [ $fault, 300 ],
		'errors above a result' => [ "SELECT 1 / (count(*) - count(*)) $join WHERE a.id < 4", 300 ],
		rescans => [ $rescans, 1 ]);

	$session->query_safe($FORCE);
	for my $name (sort keys %repeated)
	{
		my $call = sprintf q{CALL run_often('%s', %d)}, @{ $repeated{$name} };

		ok($watch->stays_flat(sub { $session->query_safe($call) eq '' }), "$name leak nothing");
	}
	ok($watch->stays_flat(sub { $watch->all_cancelled(30, $EXPLOSION) }), 'cancels leak nothing');
	is(resources($watch->{backend})->{chunks}, 0, 'an idle backend maps no result');
	is(service_pid(), $watch->{service}, 'the service is the same');
	$session->quit;
};

subtest 'on a hot standby' => sub {
	my $standby = PostgreSQL::Test::Cluster->new('standby');

	$node->backup('base');
	$standby->init_from_backup($node, 'base', has_streaming => 1);
	$standby->start;
	$standby->safe_psql('postgres', "SELECT hashpart_cache('facts'), hashpart_cache('kinds')");
	sql('UPDATE facts SET price = 1 WHERE id % 30000 = 0', 'DELETE FROM kinds WHERE id = 1');
	$node->wait_for_catchup($standby);
	is($standby->safe_psql('postgres', "SELECT judge('$REPORT')"), 'cpu', 'programs see replayed changes');
	like($standby->safe_psql('postgres', "$FORCE; EXPLAIN ANALYZE $REPORT"), qr/Cached Rows: 2\d{5}/, '... beside cached rows');
	$standby->stop('immediate');
};

# Each has letters whose bytes also occur across the border of two others.
my %LETTERS = (LATIN1 => [qw(e9 a9 c3 80 61 20)], EUC_JP => [qw(a4a2 a2a4 a4a4 8fb0a1 61 20)]);

for my $encoding (sort keys %LETTERS)
{
	my $database = lc $encoding;
	my @letters = map { "convert_from('\\x$_', '$encoding')" } @{ $LETTERS{$encoding} };
	my $letter = sub { '(ARRAY[' . join(', ', @letters) . "])[1 + g / $_[0] % 6]" };
	my $pattern = sub { $node->safe_psql($database, "SELECT quote_literal($_[0])") };

	local $ENV{PGCLIENTENCODING} = $encoding;
	sql("CREATE DATABASE $database ENCODING $encoding LOCALE 'C' TEMPLATE template0");
	$node->safe_psql($database, <<~"SQL");
		CREATE EXTENSION hashpart;
		$FIXTURE
		CREATE TABLE texts AS
		SELECT g AS id, concat(@{[ join ', ', map { $letter->($_) } 1, 6 ]}) AS few,
			concat(@{[ join ', ', map { $letter->(6**$_) } 0 .. 4 ]}) AS many
		FROM generate_series(1, 7000) g;
		ANALYZE texts;
		SQL

	for my $column (qw(few many))
	{
		my %queries = (
			keys => "SELECT $column, count(*) FROM texts a JOIN texts b USING ($column) WHERE a.id < 99 GROUP BY 1",
			characters => "SELECT id, length($column), substr($column, 2, 2), left($column, 1) FROM texts GROUP BY 1, 2, 3, 4",
			patterns => "SELECT sum(id) FILTER (WHERE $column LIKE "
			  . $pattern->("'%' || $letters[1] || '%'")
			  . "), sum(id) FILTER (WHERE $column LIKE "
			  . $pattern->("'_' || $letters[0] || '%'")
			  . ') FROM texts');

		for my $name (sort keys %queries)
		{
			# A program cannot tell where these characters end.
			my $may_be_stock = $encoding eq 'EUC_JP' && $column eq 'many' && $name ne 'keys';

			like(
				$node->safe_psql($database, "SELECT judge(\$q\$$queries{$name}\$q\$)"),
				$may_be_stock ? qr/\A(?!wrong)/ : qr/\Acpu\z/,
				"$encoding: $name of $column values");
		}
	}
}

subtest 'every hour of three years' => sub {
	my $keys = sub { "SELECT id, @{[ join ', ', @_ ]} FROM hours GROUP BY @{[ join ', ', 1 .. @_ + 1 ]}" };
	my $fused = $keys->(
		(map { "extract($_ FROM moment)" } qw(year month week day dow hour minute epoch)),
		(map { "date_trunc('$_', moment)" } qw(year month week day hour)),
		qw(moment::date moment::timestamp day::timestamptz day::timestamp clock::date),
		'moment < day', "date_trunc('day', clock)");
	my $ambiguous = $keys->('clock::timestamptz', 'clock < moment');

	sql(<<~'SQL', 'ANALYZE hours');
		CREATE TABLE hours AS
		SELECT g AS id, clock AT TIME ZONE 'UTC' AS moment, clock, clock::date AS day
		FROM generate_series(0, 3 * 8766) g,
			LATERAL (SELECT timestamp '2010-01-01' + g * interval '1 hour' - g % 5 / 4 * interval '1 microsecond') v(clock)
		SQL

	# A midnight that is skipped, one that is repeated, half an hour, and a lost day
	for my $zone ('CET-1CEST,M3.5.0,M10.5.0/3', qw(America/Sao_Paulo America/Havana Australia/Lord_Howe Pacific/Apia))
	{
	  SKIP:
		{
			skip "this PostgreSQL lacks $zone", 2 if run("SET timezone = '$zone'") ne '';
			is(judge($fused, "SET timezone = '$zone'"), 'cpu', $zone);
			unlike(judge($ambiguous, "SET timezone = '$zone'"), qr/wrong|ERROR/, '... and its local times');
		}
	}
};

sub kill_service
{
	my ($service) = @_;

	kill 'KILL', $service;
	return await_end($service);
}

sub await_service
{
	return await(sub { status('service_pid') =~ /\A\d+\z/ });
}

subtest 'the service is killed' => sub {
	my $query = 'SELECT a.id, b.word, count(*) FROM small a JOIN small b USING (k) GROUP BY 1, 2 ORDER BY 1, 2';
	my $rescans = 'SELECT g, (SELECT sum(id) FROM small WHERE k < g) FROM generate_series(1, 9) g';
	my $unsorted = $query =~ s/ ORDER BY.*//r;
	my $rows = sql($query);
	my $connection = $node->background_psql('postgres');
	my $service = service_pid();

	$connection->set_query_timer_restart;
	$connection->query_safe($FORCE);
	is($connection->query_safe("SELECT judge('$query')"), 'cpu', 'not yet');
	kill_service($service);
	is($connection->query_safe($query), $rows, 'before a program');

	await_service();
	$service = service_pid();
	$connection->query_safe("BEGIN; DECLARE groups CURSOR FOR $unsorted; DECLARE rescans CURSOR FOR $rescans");
	my %fetched = map { $_ => $connection->query_safe("FETCH 3 FROM $_") } qw(groups rescans);
	cmp_ok(resources($connection->query_safe('SELECT pg_backend_pid()'))->{chunks}, '>=', 2, 'cursors have results');
	kill_service($service);
	$fetched{$_} .= "\n" . $connection->query_safe("FETCH ALL FROM $_") for keys %fetched;
	is_deeply([ sort split /\n/, $fetched{groups} ], [ sort split /\n/, $rows ], 'after a program, under a cursor');
	is($fetched{rescans}, sql($rescans), "between a cursor's programs");
	$connection->quit;

	# By the time that stock nodes start, few rows are left.
	my $shrinking = "$EXPLOSION WHERE a.id <= peek('width') AND b.id <= peek('width')";

	for my $explain ('', 'EXPLAIN ANALYZE')
	{
		await_service();
		$service = service_pid();
		sql("SELECT setval('width', 1000000)");
		my $session = begin_explosion("$explain $shrinking");

		sql("SELECT setval('width', 300)");
		kill_service($service);
		like(
			finish($session),
			$explain ? qr/HashpartAgg.*\n\s*Engine: stock\n\s*Reason: .*service/ : qr/\A\Q${\ sql($shrinking)}\E\z/,
			"during a program $explain");
	}

	await_service();
	is(judge($shrinking), 'cpu', 'the next service runs all of that query');
};

# A fused scan's threads would mix up the rows of a table this large.
subtest "a function's source is not fused" => sub {
	my $fuse = "$FORCE; SET seq_page_cost = 100";

	await_service();
	sql(<<~'SQL');
		CREATE TABLE ordered AS
		SELECT hashint4(g) % 50000 AS k, hashint8extended(g, 0) AS v FROM generate_series(1, 400000) g;
		CREATE VIEW picked AS SELECT v, k FROM ordered;
		CREATE TABLE firsts (k int PRIMARY KEY, v int8) PARTITION BY HASH (k);
		CREATE TABLE firsts_0 PARTITION OF firsts FOR VALUES WITH (MODULUS 1, REMAINDER 0);
		CREATE ROLE guest;
		GRANT SELECT ON ordered TO guest;
		ALTER TABLE ordered ENABLE ROW LEVEL SECURITY;
		CREATE POLICY positive ON ordered USING (k > 0)
		SQL
	vacuum('ordered');
	is(cache('ordered'), '', 'the table is cached');
	sql(q{UPDATE ordered SET v = v / 2 WHERE ctid < '(1,0)'});
	like(sql($fuse, 'EXPLAIN TABLE ordered'), qr/HashpartScan/, 'a query of it is fused');

	is(served('ordered', $fuse), 'some', 'a table comes in order, and from the cache');
	is(served('ordered', $fuse, 'SET ROLE guest'), 'none', '... and in order under row security');
	for my $source ('picked', 'SELECT k FROM ordered')
	{
		is( sql($fuse,
				"SELECT FROM hashpart_offsets('$source', 'k', 1)",
				'SELECT cached_rows > 0 FROM hashpart_last_cache_use()'),
			't', "$source: the cache is used");
	}
	sql($fuse, q{SELECT FROM hashpart_load('firsts', 'ordered', NULL, 'DO NOTHING')});
	is(sql(<<~'SQL'), 0, 'a load keeps the first row of each key');
		SELECT count(*) FROM firsts f FULL JOIN (SELECT DISTINCT ON (k) * FROM ordered ORDER BY k, ctid) o USING (k)
		WHERE f.v IS DISTINCT FROM o.v
		SQL
};

subtest 'the device fails' => sub {
	plan skip_all => 'faults need the stand-in' if $ENV{HASHPART_REQUIRE_GPU};

	for my $fault (qw(full error))
	{
		await(sub { judge($REPORT, $ON_GPU) eq 'gpu' });
		fault($fault, 1);
		like(judge($REPORT, $ON_GPU), qr/\Astock.*stock: \w/, "$fault: stock nodes give the rows, and say why");
		fault($fault, 0);
	}
	ok(await(sub { judge($REPORT, $ON_GPU) eq 'gpu' }), 'and the GPU comes back');
};

done_testing();
