# A database that release 0.1.0 made gives the same answers under this library:
# after pg_upgrade, before ALTER EXTENSION UPDATE, after it, and after dump and
# restore.  The two releases also meet in one running server.
#
#   OLD_PG_CONFIG=path   the PostgreSQL to upgrade from, if not this one
#
# The fixture is "git archive" of what it takes to build the released commit.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

use ServiceTest qw(await_end);

my $OLD_PG_CONFIG = $ENV{OLD_PG_CONFIG} // $ENV{PG_CONFIG};
my $OLD_INSTALL = PostgreSQL::Test::Utils::tempdir;

# PostgreSQL's ids are checked below, and mix64's follow from docs/reference.md.
my $IDS = join "\n", qw(40|465|519 514|413|452 362|752|189 280|360|461 0|0|0);
my $BY_PARITY = "0|0|{514,280,0}\n1|3|{40,362}";
my %ANSWERS = (
	'SELECT id, mixed, pair FROM orders' => $IDS,
	'TABLE v_id' => $IDS,
	'TABLE v_ids' => '{40,514,362}',
	'SET enable_seqscan = off; SELECT k FROM orders WHERE hashpart_id(1000, name) = 522' => 42,
	'TABLE v_hashpart' => "0|0|1|{3}|{3}\n1|1|2|{4,1}|{1,2}\n2|3|1|{2}|{4}",
	'TABLE v_of' => join("\n", map { "spread_$_" } 0, 2, 2, 0, 0),
	'TABLE v_join' => '{3}|{1}',
	'SELECT gpu_available = (reason IS NULL) FROM v_status' => 't',
	'SELECT count(*) FROM v_offsets; SELECT row_count FROM v_last_run' => "2\n5",
	'SELECT count(*) FROM v_progress' => 0,
	map {
		(   "TABLE v_scan$_" => $BY_PARITY,
			"TABLE v_offsets$_" => "0|0|3\n1|3|2",
			"SELECT partitions, min_rows, max_rows, null_rows FROM v_skew$_" => '2|2|3|1',
			"BEGIN; TABLE v_load$_; ROLLBACK" => "spread_0|3\nspread_2|2")
	} '', '_regclass');

sub answers_hold
{
	my ($node, $database, $when) = @_;

	is($node->safe_psql($database, $_), $ANSWERS{$_}, "$when: $_") for sort keys %ANSWERS;
	return;
}

# Every member of the extension, with all that defines it
sub catalog
{
	my ($node, $database) = @_;

	return $node->safe_psql($database, <<~'SQL');
		SELECT pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
			CASE WHEN p.prokind <> 'a' THEN pg_get_functiondef(p.oid) END,
			(SELECT to_jsonb(a) FROM pg_aggregate a WHERE aggfnoid = p.oid),
			p.proacl, pg_get_viewdef(c.oid), c.relacl, e.extversion
		FROM pg_depend JOIN pg_extension e ON e.oid = refobjid AND extname = 'hashpart'
			LEFT JOIN pg_proc p ON classid = 'pg_proc'::regclass AND p.oid = objid
			LEFT JOIN pg_class c ON classid = 'pg_class'::regclass AND c.oid = objid
		WHERE refclassid = 'pg_extension'::regclass AND deptype = 'e' ORDER BY 1
		SQL
}

sub old_folder
{
	my ($name) = @_;

	return $OLD_INSTALL . (run_command([ $OLD_PG_CONFIG, "--$name" ]))[0];
}

sub install_release
{
	my $source = PostgreSQL::Test::Utils::tempdir;

	local @ENV{qw(PG_CONFIG MAKEFLAGS)} = ($OLD_PG_CONFIG, '');
	system_or_bail('scripts/copy-postgres', $OLD_INSTALL);
	system_or_bail(qw(tar -xf test/fixtures/release_0.1.0.tar.xz -C), $source);
	system_or_bail(qw(make -s install install-test-service with_cuda=no COPT=-O0 -C),
		$source, "DESTDIR=$OLD_INSTALL");
	return;
}

# pg_upgrade wants both alike, and 18 has another default.
sub new_server
{
	my (@arguments) = @_;
	my $node = PostgreSQL::Test::Cluster->new(@arguments);

	$node->init(extra => ['--data-checksums']);
	return $node;
}

install_release();
$ENV{HASHPART_TEST_SERVICE} = 1;
my $old = new_server('old', install_path => old_folder('bindir') . '/..');
my $new = new_server('new');

$old->start;
$old->safe_psql('postgres', 'CREATE DATABASE old');
$old->safe_psql('old', 'CREATE EXTENSION hashpart;' . slurp_file('test/fixtures/user_0.1.0.sql'));

is($old->safe_psql('old', <<'SQL'), '', 'every function of 0.1.0 is in a view');
SELECT objid::regprocedure FROM pg_depend d WHERE deptype = 'e' AND classid = 'pg_proc'::regclass
	AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'hashpart')
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_rewrite'::regclass AND refobjid = d.objid)
SQL
is($old->safe_psql('old', <<'SQL'), 't', "the ids are PostgreSQL's");
CREATE TEMP TABLE one (k int8) PARTITION BY HASH (k);
CREATE TEMP TABLE two (k int8, name text) PARTITION BY HASH (k, name);
SELECT bool_and(satisfies_hash_partition('one'::regclass, 1000, id, k)
	AND satisfies_hash_partition('two'::regclass, 1000, pair, k, name)) FROM orders
SQL
answers_hold($old, 'old', 'under 0.1.0');
$old->stop;

ok( run_log([
		'pg_upgrade', '--no-sync', '--socketdir=' . $new->host,
		'--old-bindir=' . old_folder('bindir'), '--old-datadir=' . $old->data_dir,
		'--new-bindir=' . $new->config_data('--bindir'), '--new-datadir=' . $new->data_dir
	]),
	'pg_upgrade works')
  or diag map { slurp_file($_) =~ /^.*ERROR:.*\n.*\n/gm }
  glob $new->data_dir . '/pg_upgrade_output.d/*/log/*';
$new->start;
is($new->safe_psql('old', q{SELECT extversion FROM pg_extension WHERE extname = 'hashpart'}),
	'0.1.0', '... and keeps the old catalog');
answers_hold($new, 'old', 'before the update');

$new->safe_psql('postgres', "CREATE DATABASE $_") for qw(restored fresh);
$new->safe_psql('fresh', 'CREATE EXTENSION hashpart');
my $fresh = catalog($new, 'fresh');
like($fresh, qr/^view hashpart_cached\|/m, 'a fresh catalog has the cache');

$new->safe_psql('old', 'ALTER EXTENSION hashpart UPDATE');
answers_hold($new, 'old', 'after the update');
is(catalog($new, 'old'), $fresh, 'an updated catalog equals a fresh one');

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
$new->command_ok([ qw(pg_dump -Fc -f), $dump, 'old' ], 'pg_dump works');
$new->command_ok([ qw(pg_restore --exit-on-error -d restored), $dump ], 'pg_restore works');
answers_hold($new, 'restored', 'after a restore');
is(catalog($new, 'restored'), $fresh, 'a restored catalog equals a fresh one');

subtest 'this release is installed under a running server' => sub {
	plan skip_all => 'it is built for another PostgreSQL' if $OLD_PG_CONFIG ne $ENV{PG_CONFIG};

	my $call = 'TABLE v_ids; SELECT engine FROM v_last_run';
	my $ids = $ANSWERS{'TABLE v_ids'};
	my $service = 'SELECT service_pid FROM v_status';

	$old->start;
	my $veteran = $old->background_psql('old', on_error_stop => 0);
	is($veteran->query_safe("SET hashpart.engine = gpu; $call"), "$ids\ngpu", '0.1.0 has a service');
	my $old_service = $veteran->query_safe($service);

	system_or_bail(qw(cp --remove-destination),
		glob($new->config_data('--pkglibdir') . '/hashpart*'), old_folder('pkglibdir'));
	is($old->safe_psql('old', "SET hashpart.engine = gpu; $call"),
		"$ids\ngpu", 'a new connection gets one of its own release');
	ok(await_end($old_service), '... in place of the old');
	my $new_service = $old->safe_psql('old', $service);

	is($veteran->query_safe("SET hashpart.engine = debug_auto_gpu; $call"),
		"$ids\ncpu", 'the old connection goes on with the CPU');
	like($veteran->query_safe('SELECT reason FROM v_status'), qr/another version/, '... and says why');
	is($old->safe_psql('old', $service), $new_service, '... and leaves the new service alone');
	$veteran->quit;
	answers_hold($old, 'old', 'without a restart');
};

done_testing();
