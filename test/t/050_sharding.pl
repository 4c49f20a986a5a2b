# A coordinator and two shards, set up by running docs/sharding.md, against one
# server that holds the same rows in plain tables.
use strict;
use warnings;

use List::Util qw(sum);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $guide = slurp_file('docs/sharding.md');
my ($shard_settings) = $guide =~ /^```ini\n(.*?)^```/ms;
my $partitionwise = <<~'SQL';
	SET enable_partitionwise_join = on;
	SET enable_partitionwise_aggregate = on;
	SQL

sub start_server
{
	my ($name, @settings) = @_;
	my $server = PostgreSQL::Test::Cluster->new($name);

	$server->init;
	$server->append_conf('postgresql.conf', $_) for @settings;
	$server->start;
	return $server;
}

# The tables are too small for the join to be chosen by cost.
my @shards = map {
	start_server(
		"shard_$_", $shard_settings, <<~'CONF')
			listen_addresses = '127.0.0.1'
			hashpart.enable_join = force
			CONF
} 0, 1;
my $coordinator = start_server('coordinator');

sub sql { my ($sql) = @_; return $coordinator->safe_psql('postgres', $sql); }

sub on_shards
{
	my ($sql) = @_;

	return map { $_->safe_psql('postgres', $sql) } @shards;
}

for my $block ($guide =~ /^```sql\n(.*?)^```/msg)
{
	$block =~ s/port '(543[34])'/"port '" . $shards[ $1 - 5433 ]->port . "'"/ge;
	if   ($block =~ /^-- On each shard/) { on_shards($block); }
	else                                 { sql($partitionwise . $block); }
}

sql('CREATE DATABASE single');
$coordinator->safe_psql('single', <<~'SQL');
	CREATE TABLE customers AS SELECT g AS id, g % 5 AS region FROM generate_series(1, 20000) g;
	CREATE TABLE orders (id, customer_id, product_id, total) AS
		SELECT g, g * 7919 % 20000 + 1, g % 3000, g % 100 FROM generate_series(1, 100000) g;
	CREATE TABLE products AS SELECT g AS id, g % 70 AS price FROM generate_series(0, 2999) g;
	CREATE VIEW sales AS TABLE orders;
	SQL

sub same_as_one_server
{
	my ($query, $name) = @_;
	my $digest = "SELECT count(*), md5(string_agg(q::text, '' ORDER BY q::text)) FROM ($query) q";

	return is(sql($partitionwise . $digest),
		$coordinator->safe_psql('single', $digest), "$name: same rows as one server");
}

# What each shard logs while the code runs.
sub shard_logs
{
	my ($code) = @_;
	my @starts = map { -s $_->logfile } @shards;

	$code->();
	return map { slurp_file($shards[$_]->logfile, $starts[$_]) } 0, 1;
}

subtest 'rows are spread as PostgreSQL routes them' => sub {
	my %keys = (customers => 'id', orders => 'customer_id', sales => 'product_id');

	for my $table (sort keys %keys)
	{
		same_as_one_server("TABLE $table", $table);
		is( sql(<<~"SQL"), '2|0', "$table: on both shards, and none misplaced");
			SELECT count(DISTINCT tableoid), count(*) FILTER (WHERE NOT satisfies_hash_partition(
				'$table'::regclass, 2, right(tableoid::regclass::text, 1)::int, $keys{$table}))
			FROM $table
			SQL
	}
};

subtest 'hashpart_id is pushed down' => sub {
	my $misplaced = 'SELECT count(*) FROM orders_0 WHERE hashpart_id(2, customer_id) <> 0';

	like(sql("EXPLAIN VERBOSE $misplaced"),
		qr/Remote SQL: SELECT count\(\*\) .*public\.hashpart_id\(/, 'plan');
	is(sql($misplaced), 0, 'no row is misplaced');
	is( sql(<<~"SQL"), 1, 'a row written to the wrong shard is found');
		BEGIN;
		INSERT INTO orders_0 SELECT * FROM orders_1 LIMIT 1;
		$misplaced;
		ROLLBACK
		SQL
};

my %joins = (
	'join on the partition key' =>
	  'SELECT c.id, sum(o.total) FROM customers c JOIN orders o ON o.customer_id = c.id GROUP BY c.id',
	'outer join' => <<~'SQL',
		SELECT c.id, count(o.id) FROM customers c
		LEFT JOIN orders o ON o.customer_id = c.id AND o.total < 50 GROUP BY c.id
		SQL
	'join after a reshuffle' =>
	  'SELECT p.id, sum(p.price) FROM products p JOIN sales s ON s.product_id = p.id GROUP BY p.id');

# A foreign table shows what the coordinator's connection to a shard last ran.
on_shards('CREATE VIEW last_run AS SELECT * FROM hashpart_last_run()');
sql(<<~"SQL") for 0, 1;
	CREATE FOREIGN TABLE last_run_$_ (row_count bigint, join_ms float8)
	SERVER shard_$_ OPTIONS (table_name 'last_run')
	SQL

for my $name (sort keys %joins)
{
	same_as_one_server($joins{$name}, $name);
	like(
		sql(<<~"SQL"), qr/^t\|t\z/m, "$name: both shards ran HashpartJoin");
			$partitionwise $joins{$name};
			SELECT a.row_count > 1000 AND a.join_ms > 0, b.row_count > 1000 AND b.join_ms > 0
			FROM last_run_0 a, last_run_1 b
			SQL
}

# One leaf is sent batches, one single rows, and one is local.  Each has a
# trigger that discards rows, and the local one makes pending batches go early.
subtest 'counts are exact for every kind of leaf' => sub {
	my $discard = <<~'SQL';
		CREATE TABLE kept (k int);
		CREATE FUNCTION keep_odd() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN RETURN CASE WHEN NEW.k % 2 = 1 THEN NEW END; END';
		CREATE TRIGGER keep_odd BEFORE INSERT ON kept FOR EACH ROW EXECUTE FUNCTION keep_odd();
		SQL
	my $counts;

	on_shards($discard);
	sql($discard . <<~'SQL');
		CREATE TABLE mixed (k int) PARTITION BY HASH (k);
		ALTER TABLE mixed ATTACH PARTITION kept FOR VALUES WITH (MODULUS 3, REMAINDER 0);
		CREATE FOREIGN TABLE batched PARTITION OF mixed FOR VALUES WITH (MODULUS 3, REMAINDER 1)
			SERVER shard_0 OPTIONS (table_name 'kept', batch_size '7');
		CREATE FOREIGN TABLE unbatched PARTITION OF mixed FOR VALUES WITH (MODULUS 3, REMAINDER 2)
			SERVER shard_1 OPTIONS (table_name 'kept', batch_size '1');
		SQL
	my @logs = shard_logs(
		sub {
			$counts = sql(<<~'SQL');
				SET hashpart.work_mem = '64kB';
				SELECT * FROM hashpart_load('mixed', 'SELECT generate_series(1, 3000)')
				SQL
		});

	is($counts, sql('SELECT tableoid::regclass, count(*) FROM mixed GROUP BY 1 ORDER BY 1'), 'counts');
	is(sql('SELECT count(*) FROM mixed'), 1500, 'rows');
	like($logs[0], qr/INSERT INTO public\.kept.*\(\$7\)/, 'batches are still used');
};

subtest 'the check before a commit gets in no way' => sub {
	my $load = q{SELECT sum(row_count) FROM hashpart_load('products', 'SELECT -g, 0 FROM generate_series(1, 10) g')};

	sql(<<~"SQL");
		CREATE ROLE visitor;
		CREATE FUNCTION load() RETURNS numeric LANGUAGE sql SECURITY DEFINER AS \$\$ $load \$\$;
		SET ROLE visitor;
		SELECT load();
		RESET ROLE;
		BEGIN; SAVEPOINT s; $load; ROLLBACK TO s; $load; COMMIT AND CHAIN; $load; ROLLBACK;
		DO \$\$ BEGIN PERFORM load(); COMMIT; PERFORM load(); END \$\$;
		BEGIN; $load; DROP TABLE products; COMMIT
		SQL
	is(sum(on_shards('SELECT count(*) FROM products WHERE id < 0')), 50, 'five loads commit');
};

subtest 'a shard that stops leaves no rows behind' => sub {
	my $lost = qr/ERROR: .*(?:could not connect to server "shard_\d"|connection)/s;
	my $load = q{SELECT * FROM hashpart_load('customers', 'SELECT g, 0 FROM generate_series(-5000, -1) g};

	for my $i (0, 1)
	{
		$shards[$i]->stop;
		like(($coordinator->psql('postgres', "$load')"))[2],
			qr/could not connect to server "shard_$i"/, "shard $i stops before the load");
		$shards[$i]->start;

		# The source waits for a lock when most of its rows have been sent.
		my $holder = $coordinator->background_psql('postgres');
		my $loader = $coordinator->background_psql('postgres', on_error_stop => 0);

		$holder->query_safe('SELECT pg_advisory_lock(1)');
		$loader->query_until(qr/started/, <<~"SQL");
			SET hashpart.work_mem = '64kB';
			\\echo started
			$load WHERE g < -1 OR pg_advisory_xact_lock(g + 2) IS NULL');
			SQL
		$coordinator->poll_query_until('postgres', 'SELECT count(*) = 1 FROM pg_locks WHERE NOT granted')
		  or die "the load did not wait\n";
		$shards[$i]->stop('immediate');
		$holder->quit;
		$loader->query('');
		like($loader->{stderr}, $lost, "shard $i stops during the load");
		$shards[$i]->start;

		$loader->query("BEGIN; $load')");
		$loader->{stderr} = '';
		$shards[$i]->stop('immediate');
		$loader->query('COMMIT');
		like($loader->{stderr}, qr/$lost.*checking server "shard_$i"/s,
			"shard $i stops before the commit");
		is($loader->query('SELECT 1'), 1, 'the connection carries on');
		$loader->quit;
		$shards[$i]->start;

		is_deeply([ on_shards('SELECT count(*) FROM customers WHERE id < 0') ], [ 0, 0 ], 'no rows');
	}
};

done_testing();
