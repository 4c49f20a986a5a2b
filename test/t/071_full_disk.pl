# A container's /dev/shm of 64 MB, and a disk that fills up.  The test mounts both
# in a namespace of its own, which takes no privilege where the kernel allows it.
use strict;
use warnings;

# This comes before the modules, which take over the standard output.
BEGIN
{
	my @unshare = qw(unshare --map-current-user --keep-caps --mount);

	if (($ENV{TMPDIR} // '') =~ m{^/dev/shm\b})
	{
		print "1..0 # SKIP the mount would hide TMPDIR\n";
		exit;
	}
	if (!@ARGV)
	{
		exec @unshare, $^X, (map { "-I$_" } @INC), $0, 'inside'
		  if system("@unshare mount -t tmpfs none /dev/shm 2>/dev/null") == 0;
		print "1..0 # SKIP this user may not have a mount namespace\n";
		exit;
	}
}

use PostgreSQL::Test::Utils;
use Test::More;

use ServiceTest qw(await run start_server);

my $disk = PostgreSQL::Test::Utils::tempdir;

system_or_bail(qw(mount -t tmpfs -o size=64m none /dev/shm));
system_or_bail(qw(mount -t tmpfs -o size=4m none), $disk);

my $node = start_server(
	'real',
	'hashpart.engine = cpu',
	'dynamic_shared_memory_type = posix',
	'session_preload_libraries = hashpart',
	'hashpart.enable_join = force',
	'hashpart.work_mem = 1GB',
	'parallel_tuple_cost = 0');

# The rows take 75 MB.
$node->safe_psql('postgres', <<~"SQL");
	CREATE TABLESPACE small LOCATION '$disk';
	CREATE UNLOGGED TABLE t WITH (parallel_workers = 2) AS
	SELECT g AS k, rpad(g::text, 500, 'x') AS v FROM generate_series(1, 150000) g;
	CREATE TABLE few AS SELECT generate_series(1, 1000) AS k;
	VACUUM ANALYZE
	SQL

my $SCAN = "hashpart_scan('t', 'k', 100) AS (p int, o int8, k int[], v text[])";
my $STOCK = q{SET hashpart.enable_join = off; SET work_mem = '1MB'};
my $JOIN = 'SELECT count(*), sum(hashtext(a.v)), sum(hashtext(b.v)) FROM t a JOIN t b USING (k)';
my %QUERIES = (
	scan => "SELECT count(*), sum(hashtext(u)), sum(hashtext(u)) FROM $SCAN, unnest(v) u",
	join => $JOIN);
my $right_sums = run('SELECT count(*), sum(hashtext(v)), sum(hashtext(v)) FROM t');

sub files
{
	my @files = glob "/dev/shm/* $disk/*/pgsql_tmp/*";

	return @files;
}

# Some of these may belong to a backend that has yet to exit.
my %is_old = map { $_ => 1 } files();

sub leftovers
{
	return scalar grep { !$is_old{$_} } files();
}

for my $name (sort keys %QUERIES)
{
	my $query = $QUERIES{$name};

	is(run($query, 'SELECT workers, spilled_bytes > 0 FROM hashpart_last_run()'),
		"$right_sums\n2|t", "$name: what /dev/shm cannot hold goes to files");
	like(
		run('SET temp_tablespaces = small', "SET hashpart.work_mem = '1MB'",
			$query, 'RESET temp_tablespaces', $query),
		qr/could not write to file.*No space left.*^\Q$right_sums\E\z/ms,
		"$name: a full disk is an error, and the connection carries on");
	ok(await(sub { !leftovers() }), "$name: nothing is left on either");
}

{
	my $reader = $node->background_psql('postgres');

	$reader->query_safe("BEGIN; DECLARE c NO SCROLL CURSOR FOR SELECT p FROM $SCAN; FETCH c");
	cmp_ok((run_command([qw(df -m --output=avail /dev/shm)]))[0] =~ s/\D//gr,
		'>=', 16, 'an open cursor leaves a quarter of /dev/shm');
	is(run($STOCK, $JOIN), $right_sums, "... which is enough for PostgreSQL's own join");
	$reader->quit;
	await(sub { !leftovers() });
}

{
	my $cache = "SELECT row_count, reason FROM hashpart_cache('few')";

	await(sub { run("SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'") == 1 });
	run_log([qw(dd if=/dev/zero of=/dev/shm/filler bs=64k)]);
	is(run('SET max_parallel_workers_per_gather = 0', $QUERIES{scan}),
		$right_sums, 'with /dev/shm full, a call without workers succeeds');
	is(run($cache), '0|the server is out of shared memory', '... and a load says why it cannot');
	unlink '/dev/shm/filler';
	is(run($cache), '1000|', '... until there is room');
}

$node->stop;
system_or_bail('umount', $disk);

done_testing();
