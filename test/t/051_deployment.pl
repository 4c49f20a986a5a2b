# The extension as an administrator meets it: moved to another schema, dumped
# and restored, and on a hot standby.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $primary = PostgreSQL::Test::Cluster->new('primary');
$primary->init(allows_streaming => 1);
$primary->start;

sub sql { my ($sql) = @_; return $primary->safe_psql('postgres', $sql); }

sql(<<~'SQL');
	CREATE EXTENSION hashpart;
	CREATE TABLE split (k int8, v text) PARTITION BY HASH (k);
	CREATE TABLE split_0 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE split_1 PARTITION OF split FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO split SELECT g, 'row ' || g FROM generate_series(1, 1000) g;
	CREATE UNLOGGED TABLE unlogged AS TABLE split;

	CREATE TABLE stored (k int8, v text, bucket int GENERATED ALWAYS AS (hashpart_id(2, k)) STORED);
	CREATE INDEX ON stored (hashpart_id_using('mix64', 7, k, v));
	INSERT INTO stored TABLE split;
	CREATE MATERIALIZED VIEW sizes AS SELECT row_count FROM hashpart_offsets('split'::regclass, 'k', 2);
	SQL

my $in_0 = sql('SELECT count(*) FROM split_0');
my $in_1 = 1000 - $in_0;
my $keys = 'ARRAY(SELECT k FROM split)';
my $columns = '(id int, start int8, k int8[])';

# A call of each function and view, with "@" for the schema, and its result.
my @reads = (
	[ 'SELECT count(*) FROM split WHERE @hashpart_id(2, k) = 0', $in_0 ],
	[ q{SELECT @hashpart_id_using('identity', 3, -1)}, 2 ],
	[ q{SELECT count(*) FROM split WHERE @hashpart_of('split', k) = tableoid}, 1000 ],
	[ q{SELECT @hashpart_of('split', '1') = tableoid FROM split WHERE k = 1}, 't' ],
	[ "SELECT row_count FROM \@hashpart($keys, 2)", "$in_0\n$in_1" ],
	[ "SELECT sum(id) FROM unnest(\@hashpart_ids($keys, 2)) id", $in_1 ],
	[ "SELECT sum(cardinality(left_positions)) FROM \@hashpart_join($keys, $keys)", 1000 ],
	[ q{SELECT @hashpart_hash('identity', -1)}, -1 ],
	[ q{SELECT @hashpart_take(@hashpart_concat(ARRAY[v] ORDER BY k), '{7}') FROM split}, '{"row 7"}' ],
	(   map {
			(   [ "SELECT sum(id * cardinality(k)) FROM \@hashpart_scan($_, 'k', 2) AS $columns", $in_1 ],
				[ "SELECT row_count FROM \@hashpart_offsets($_, 'k', 2)", "$in_0\n$in_1" ],
				[ "SELECT row_count FROM \@hashpart_hot_keys($_, 'k > 100')", "900\n100" ],
				[ "SELECT min_rows + max_rows FROM \@hashpart_skew($_, 'k', '{2}')", 1000 ])
		} q{'TABLE split'},
		q{'split'::regclass}),
	[ 'SELECT @hashpart_ids(ARRAY[1], 1); SELECT row_count FROM @hashpart_last_run()', "{0}\n1" ],
	[   q{SELECT count(*) FROM @hashpart_cache('split'); SELECT count(*) FROM @hashpart_cached; SELECT @hashpart_uncache('split') >= 0},
		"4\n4\nt"
	],
	[   q{SELECT sum(row_count) FROM @hashpart_offsets('split', 'k', 2); SELECT heap_rows FROM @hashpart_last_cache_use()},
		"1000\n1000"
	],
	[ q{SELECT step FROM @hashpart_explain('TABLE split')}, 'Scan of split' ],
	[ 'SELECT gpu_available OR reason IS NOT NULL FROM @hashpart_status()', 't' ],
	[ 'SELECT count(*) FROM @hashpart_progress()', 0 ],
	[   q{SELECT row_count FROM @hashpart_offsets('SELECT pid FROM @hashpart_progress', 'pid', 1)},
		1
	]);
my @writes = (
	(   map { [ "BEGIN; SELECT row_count FROM \@hashpart_load('split', $_); ROLLBACK", "$in_0\n$in_1" ] }
		map { ($_, "$_, 'k, v', 'DO NOTHING'") } q{'TABLE split'}, q{'split'::regclass}),
	[ q{BEGIN; DROP TABLE split_1; SELECT @hashpart_create_partitions('split', 2); ROLLBACK}, 'split_1' ],
	[ q{BEGIN; SELECT row_count FROM @hashpart_repartition('split', 1); ROLLBACK}, 1000 ]);

sub check_calls
{
	my ($server, $database, @calls) = @_;

	for my $call (@calls)
	{
		my ($sql, $expected) = @$call;

		is($server->safe_psql($database, $sql =~ s/@/"Other Schema"./gr), $expected, $sql);
	}
	return;
}

# The generated column and the index hold the right ids, and go on working.
sub check_stored_ids
{
	my ($database) = @_;
	my $query = q{SELECT count(*) FROM stored WHERE "Other Schema".hashpart_id_using('mix64', 7, k, v) = 3};
	my $by_index = 'SET enable_seqscan = off;';

	$primary->safe_psql($database, 'DELETE FROM stored WHERE k > 900; INSERT INTO stored SELECT * FROM split WHERE k > 900');
	is( $primary->safe_psql(
			$database, "SELECT count(*) FROM stored JOIN split USING (k) WHERE split.tableoid = ('split_' || bucket)::regclass"),
		1000,
		'generated column');
	like($primary->safe_psql($database, "$by_index EXPLAIN $query"), qr/Index Cond/, 'index is used');
	is( $primary->safe_psql($database, "$by_index $query"),
		sql("SET enable_indexscan = off; SET enable_bitmapscan = off; $query"),
		'index finds what a scan finds');
	return;
}

my $members = <<~'SQL';
	FROM pg_depend, pg_identify_object(classid, objid, 0) object
	WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'hashpart')
		AND object.type IN ('function', 'aggregate', 'view')
	SQL

is(sql("SELECT identity $members AND obj_description(objid, classid::regclass::name) IS NULL"),
	'', 'every function and view has a comment');
my %called = map { $_ => 1 } map { $_->[0] =~ /@(\w+)/g } @reads, @writes;
$called{"hashpart_untyped_$_"} = 1 for qw(in out recv send);    # a type's own
$called{"hashpart_concat_$_"} = 1 for qw(step final);    # an aggregate's
$called{$_} = 1 for split /\n/, sql(q{SELECT proname FROM pg_proc WHERE proname ~ '^hashpart.*_support$'});
is_deeply(
	[ sort keys %called ],
	[ split /\n/, sql("SELECT DISTINCT substring(identity, '[.](\\w+)') COLLATE \"C\" $members ORDER BY 1") ],
	'every function and view is called here');

subtest 'in another schema, off the search path' => sub {
	sql('CREATE SCHEMA "Other Schema"; ALTER EXTENSION hashpart SET SCHEMA "Other Schema"');
	is(sql("SELECT DISTINCT schema $members"), '"Other Schema"', 'everything has moved');
	check_calls($primary, 'postgres', @reads, @writes);
	check_stored_ids('postgres');
};

subtest 'dumped and restored' => sub {
	my $dump = $primary->backup_dir . '/dump';

	sql('CREATE DATABASE restored');
	$primary->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ], 'pg_dump');
	$primary->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'pg_restore');
	check_stored_ids('restored');
	is($primary->safe_psql('restored', 'TABLE sizes'), "$in_0\n$in_1", 'materialized view');
};

subtest 'watched by pg_stat_statements and auto_explain' => sub {
	my $libraries = $primary->config_data('--pkglibdir');

	plan skip_all => 'they are not installed'
	  if grep { !-e "$libraries/$_.so" } qw(pg_stat_statements auto_explain);
	$primary->append_conf('postgresql.conf', <<~'CONF');
		shared_preload_libraries = 'pg_stat_statements, auto_explain'
		pg_stat_statements.track = all
		auto_explain.log_nested_statements = on
		CONF
	$primary->restart;
	$primary->safe_psql('restored', <<~'SQL');
		CREATE EXTENSION pg_stat_statements;
		SET auto_explain.log_min_duration = 0;
		SET search_path = public, "Other Schema";
		SELECT FROM hashpart_scan('split;', 'k', 2) AS (id int, start int8, v text[]);
		SELECT FROM hashpart_offsets('SELECT k FROM split WHERE v <> ''a''', 'k % 1000', 2);
		SQL

	is( $primary->safe_psql(
			'restored', q{SELECT query FROM pg_stat_statements WHERE query ~ 'FROM split' AND NOT toplevel ORDER BY 1}),
		"SELECT k % \$1 FROM (SELECT k FROM split WHERE v <> \$2) source\nSELECT v, k FROM split",
		'pg_stat_statements has the statements that ran');
	like(slurp_file($primary->logfile), qr/Query Text: SELECT v, k FROM split$/m, 'so has auto_explain');
};

subtest 'on a hot standby' => sub {
	my $standby = PostgreSQL::Test::Cluster->new('standby');

	$primary->backup('base');
	$standby->init_from_backup($primary, 'base', has_streaming => 1);
	$standby->append_conf('postgresql.conf', <<~'CONF');
		min_parallel_table_scan_size = 0
		parallel_setup_cost = 0
		CONF
	$standby->start;
	check_calls($standby, 'postgres', @reads);

	my $path = 'SET search_path = public, "Other Schema";';
	my %refused = (
		q{SELECT hashpart_load('split', 'split')} =>
		  qr/cannot execute INSERT in a read-only transaction/,
		(   map { ("SELECT hashpart_$_('split', 4)" => qr/cannot execute hashpart_$_\(\) in a read-only transaction/) }
			  qw(create_partitions repartition)),
		map { ("SELECT * FROM $_" => qr/cannot access temporary or unlogged relations during recovery/) }
		  q{hashpart_offsets('unlogged', 'k', 2)},
		q{hashpart_skew('unlogged'::regclass, 'k', '{2}')},
		"hashpart_scan('unlogged', 'k', 2) AS $columns");

	like(($standby->psql('postgres', "$path $_"))[2], $refused{$_}, $_) for sort keys %refused;

	my $join = q{LOAD 'hashpart'; SET hashpart.enable_join = force;};
	my $query = 'SELECT count(*) FROM split JOIN stored USING (k)';

	like($standby->safe_psql('postgres', "$join EXPLAIN $query"), qr/HashpartJoin/, 'join plan');
	is($standby->safe_psql('postgres', "$join $query"), 1000, 'join');

	my $session = $standby->background_psql('postgres');
	my $routed = qq{$path SELECT count(hashpart_of('split', g)) FROM generate_series(1, 1000) g};

	is($session->query_safe($routed), 1000, 'hashpart_of before the primary detaches a partition');
	sql('ALTER TABLE split DETACH PARTITION split_1');
	$primary->wait_for_catchup($standby);
	is($session->query_safe($routed), $in_0, 'and after');
	$session->quit;
};

done_testing();
