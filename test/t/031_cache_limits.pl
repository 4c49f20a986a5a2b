# A cache that is too small, and what hashpart.cache = auto evicts from it.
use strict;
use warnings;

use Test::More;

use CacheTest qw(cache cache_limit cached create_table hurry_upkeep on_device
  reason served sql start_cache_server stop_upkeep_at vacuum);
use ServiceTest qw(await backend_waits begin finish occurrences);

my $MB = 1024 * 1024;
my $AUTO = 'SET hashpart.cache = auto';
my $node = start_cache_server('best', 1, 'log_min_messages = debug1',
	'max_parallel_workers_per_gather = 0');
my ($limit) = cache_limit(1);

# A round that begins after this call has ended.
sub await_round
{
	my $ends = qr/: +unregistering background worker "hashpart cache upkeep"/;

	# Each round has two workers, and one round may be under way.
	my $wanted = occurrences($ends) + 4;
	return await(sub { hurry_upkeep(); occurrences($ends) >= $wanted });
}

sub scan
{
	my ($table) = @_;

	return "SELECT count(*) FROM hashpart_scan('$table', 'k', 1) AS (p int, o int8, k int[], v int8[])";
}

sub is_full
{
	my ($table) = @_;

	return cached($table, 'min(coverage)') eq '1';
}

sub cached_tables
{
	return sql(
		"SELECT string_agg(DISTINCT relation::text, ' ') FROM hashpart_cached");
}

# A segment of these takes 0.23 MB, and there are six.
create_table('large', 110_000, 10);
like(cache('large'), qr/the cache is full: raise $limit/, 'a load says what to raise');
is(cached('large', 'min(location)'), on_device() ? 'gpu' : 'cpu', '... and where');
is(cached('large', "sum(bytes) BETWEEN $MB / 2 AND $MB"), 't', '... fills the cache');
is(served('large'), 'some', '... and that part is used');
like(reason('large'), qr/do not fit/, '... as the query explains');

{
	my $rows = cached('large', 'min(row_count)');
	my $first_segment = "ctid < '(1021,0)'";

	await_round();
	is(sql("SELECT cached_rows FROM compare('large') WHERE same"),
		$rows, 'upkeep leaves that part alone');

	sql("UPDATE large SET v = -v WHERE $first_segment AND k % 50 = 0");
	vacuum('large');
	cache('large');
	is(sql("SELECT cached_rows FROM compare('large') WHERE same"),
		$rows, 'a full cache can be brought up to date');
}

{
	sql("SELECT hashpart_uncache('large')", $AUTO, scan('large'));
	await(sub { served('large', $AUTO) eq 'some' });
	await_round();

	# This count would start again if the columns were evicted.
	my ($rows, $before) = split /\|/,
	  cached('large', 'min(row_count), min(rows_served)');
	sql($AUTO, (scan('large')) x 3);
	await_round();
	sql($AUTO, (scan('large')) x 3);
	is(cached('large', 'min(rows_served)') - $before,
		6 * $rows, 'auto keeps the same part of a table that is too large');
	sql("SELECT hashpart_uncache('large')");
}

# Beside the named table there is room for two of these, and most of a third.
create_table($_, 24_000, 10) for qw(a b c);
create_table('named', 12_000, 10);

sql(scan('a'), $AUTO, scan('named'));
is(cached_tables(), '', 'manual keeps nothing unasked, and auto no small table');

is(cache('named'), '', 'a table is cached by name');
sql($AUTO, scan('a'), scan('b'));
await(sub { is_full('a') && is_full('b') });
is(served($_), 'all', "auto keeps $_") for qw(a b);

sql(scan('b'), scan('a'));
await(sub { sql($AUTO, scan('c')); is_full('c') });
is(cached_tables(), 'a c named', 'the least recently used goes, but not the named');
is(served($_), 'all', "... and $_ is whole") for qw(named a c);

for my $turn (1, 2)
{
	sql($AUTO, scan('b'));
	await_round();
	is(served($_), 'all', "turn $turn: $_ is not evicted for a table that is read in turn")
	  for qw(a c);
}
is(cached('b', 'max(coverage) BETWEEN 0.1 AND 0.9'), 't', '... which has the room that is left');

sql("SELECT hashpart_uncache('b')", scan('a'), scan('c'));
{
	my $worker = stop_upkeep_at('a');
	my $loader = begin("SELECT DISTINCT reason FROM hashpart_cache('b')");

	backend_waits($loader, 'Lock');
	kill 'CONT', $worker;
	is(finish($loader), '', 'a named table makes its own room');
	is(cached_tables(), 'b c named', '... from the least recently used, though upkeep is at it');
}
like(cache('large'), qr/the cache is full/, 'a larger one does not fit');
is(cached_tables(), 'b large named', '... and evicts all but the named');
is(served($_), 'all', "... of which $_ is whole") for qw(b named);

done_testing();
