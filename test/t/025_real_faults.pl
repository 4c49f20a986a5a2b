# A real CUDA error, and a card that another process has filled, cost only speed.
# This takes all of the card's memory, so it runs only if asked for, and alone:
#
#   REAL_FAULTS=1 make test ENGINE=gpu TESTS=real_faults
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use Test::More;

use CacheTest qw(cache create_table served sql);
use ServiceTest qw(await await_end fault logged run service_pid start_server status);

plan skip_all => 'it needs REAL_FAULTS and ENGINE=gpu' unless $ENV{REAL_FAULTS} && $ENV{HASHPART_REQUIRE_GPU};

my $node = start_server(
	'faulty',
	'session_preload_libraries = hashpart',
	'hashpart.cache_upkeep = off',
	'hashpart.enable_join = force',
	'hashpart.enable_agg = force');
my $AUTO = 'SET hashpart.engine = debug_auto_gpu';
my $JOIN = 'SELECT count(*), sum(a.v) FROM t a JOIN t b USING (k)';

sql(slurp_file('test/fixtures/cache.sql'));
create_table('t', 100_000);
create_table('large', 4_000_000);

my $joined = sql('SET hashpart.enable_join = off', 'SET hashpart.enable_agg = off', $JOIN);

sub load
{
	return await(sub { run("SELECT DISTINCT reason FROM hashpart_cache('t')") eq '' });
}

# Returns a function that frees the card again.  Closing a pipe would not do,
# since a server that starts meanwhile inherits it.
sub fill_card
{
	my $output = '';
	my $filler = IPC::Run::start([ $node->config_data('--pkglibdir') . '/hashpart_fill_gpu' ],
		'>', \$output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));

	$filler->pump until $output =~ /\n/;
	is($output, "full\n", 'another process has filled the card');
	return sub { $filler->kill_kill };
}

sub works_on_gpu
{
	my ($when) = @_;

	load();
	is(run('SELECT try()'), 'gpu', "$when: a job runs on the GPU");
	is(served('t'), 'all', "$when: so does a cached scan");
	like(run("EXPLAIN ANALYZE $JOIN"), qr/Engine: gpu/, "$when: and a program");
	return;
}

for my $case ([ 'a job', 'SELECT try()', 'cpu' ], [ 'a cached scan', "SELECT served('t')", 'none' ],
	[ 'a program', $JOIN, $joined ])
{
	my ($name, $query, $expected) = @$case;

	works_on_gpu("before an error in $name");
	my $pid = service_pid();

	fault('error', 1);
	is(run($AUTO, $query), $expected, "$name is right in spite of an illegal access");
	fault('error', 0);
	ok(await_end($pid), '... and the service makes way');
}
ok(logged(qr/service stopped: .*illegal memory access/), 'the log names the error');

works_on_gpu('before the card is full');
my $free_card = fill_card();

like(run("SELECT DISTINCT reason FROM hashpart_cache('large')"), qr/full|memory/, 'a load says why it stops');
like(served($_, $AUTO), qr/^(?:all|some|none)$/, "a scan of $_ is right") for qw(t large);
is(run($AUTO, $JOIN), $joined, 'so is a join');
$free_card->();
sql("SELECT hashpart_uncache('large')");
works_on_gpu('once it is free');

$node->stop;
$free_card = fill_card();
$node->start;
is(run($AUTO, 'SELECT try()'), 'cpu', 'a service that starts on a full card leaves the work to the CPU');
like(status('gpu_available, reason'), qr/^f\|.*out of memory/, '... and says why');
like(run('SELECT try()'), qr/GPU is not available: .*out of memory/, '... as does a call that insists');
$free_card->();
works_on_gpu('once it is free again');

unlike(slurp_file($node->logfile), qr/reinitializing/, 'the cluster never crashed');

done_testing();
