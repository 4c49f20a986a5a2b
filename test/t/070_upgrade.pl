# A database of version 0.1.0 gives the same answers under this library: before
# ALTER EXTENSION UPDATE, after it, and after dump and restore.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;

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
	my ($database, $when) = @_;

	is($node->safe_psql($database, $_), $ANSWERS{$_}, "$when: $_") for sort keys %ANSWERS;
	return;
}

# Every member of the extension, with all that defines it
sub catalog
{
	my ($database) = @_;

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

$node->safe_psql('postgres', "CREATE DATABASE $_") for qw(old restored fresh);
$node->safe_psql('fresh', 'CREATE EXTENSION hashpart');
$node->safe_psql('old',
	"CREATE EXTENSION hashpart VERSION '0.1.0';" . slurp_file('test/fixtures/user_0.1.0.sql'));

is($node->safe_psql('old', <<'SQL'), '', 'every function of 0.1.0 is in a view');
SELECT objid::regprocedure FROM pg_depend d WHERE deptype = 'e' AND classid = 'pg_proc'::regclass
	AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'hashpart')
	AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_rewrite'::regclass AND refobjid = d.objid)
SQL
is($node->safe_psql('old', <<'SQL'), 't', "the ids are PostgreSQL's");
CREATE TEMP TABLE one (k int8) PARTITION BY HASH (k);
CREATE TEMP TABLE two (k int8, name text) PARTITION BY HASH (k, name);
SELECT bool_and(satisfies_hash_partition('one'::regclass, 1000, id, k)
	AND satisfies_hash_partition('two'::regclass, 1000, pair, k, name)) FROM orders
SQL
answers_hold('old', 'before the update');

$node->safe_psql('old', 'ALTER EXTENSION hashpart UPDATE');
answers_hold('old', 'after the update');
like(catalog('fresh'), qr/^view hashpart_cached\|/m, 'a fresh catalog has the cache');
is(catalog('old'), catalog('fresh'), 'an updated catalog equals a fresh one');

my $dump = PostgreSQL::Test::Utils::tempdir . '/dump';
$node->command_ok([ qw(pg_dump -Fc -f), $dump, 'old' ], 'pg_dump works');
$node->command_ok([ qw(pg_restore --exit-on-error -d restored), $dump ], 'pg_restore works');
answers_hold('restored', 'after a restore');
is(catalog('restored'), catalog('fresh'), 'a restored catalog equals a fresh one');

done_testing();
