# Descriptors, mappings, threads and memory stay flat over many cached calls,
# loads and cancels.  A load shows its progress.
use strict;
use warnings;

use Test::More;

use CacheTest   qw(cache create_table served sql start_cache_server);
use ServiceTest qw(await begin finish resources service_pid);

# A leak of 1 kB a call, or of one load in ten, would exceed this.
my $NOISE_KB = 900;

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

my $session = $node->background_psql('postgres', on_error_stop => 0);
$session->set_query_timer_restart;
my $backend = $session->query_safe('SELECT pg_backend_pid()');
my $service = service_pid();

# Timeouts of 1 to 10 ms strike at every step.  Each ends with its statement's
# transaction, so it cannot strike the next SET.
sub all_cancelled
{
	my ($count, $statement) = @_;
	my $output = $session->query(
		join '',
		map { sprintf "SET LOCAL statement_timeout = %d \\; %s;\n", 1 + $_ % 10, $statement }
		  1 .. $count);
	my @errors = $session->{stderr} =~ /ERROR: +(.*)/g;
	my @others = grep { !/statement timeout/ } @errors;

	$session->{stderr} = '';
	return 1 if @errors == $count && !@others;
	diag join "\n", @errors - @others . " of $count were cancelled", @others, $output;
	return 0;
}

my %work = (
	calls => sub { $session->query_safe("CALL calls($_[0] * 10)") eq '' },
	loads => sub { $session->query_safe("CALL loads($_[0])") eq '' },
	'cancelled streams' => sub {
		all_cancelled($_[0], <<~'SQL');
			SELECT pg_sleep(600) FROM hashpart_scan('large', 'k', 64) AS (p int, o int8, v int8[])
			SQL
	},
	'cancelled loads' => sub {
		my $all = all_cancelled($_[0], 'CALL loads(1000000)');

		sql("SELECT hashpart_uncache('medium')");
		return $all;
	});

# Caches and malloc() grow at first, but only a leak grows in every round.
sub stays_flat
{
	my ($work) = @_;
	my @growth;

	for (1 .. 20)
	{
		my %before = map { $_ => resources($_) } $backend, $service;

		$work->(50) or return 0;

		# The service notices in its own time that a client has gone.
		await(sub { resources($service)->{descriptors} <= $before{$service}{descriptors} });
		my @grown = grep { has_grown($before{$_}, resources($_)) } $backend, $service;
		return 1 unless @grown;
		push @growth, map { ($before{$_}, resources($_)) } @grown;
	}
	diag explain @growth;
	return 0;
}

sub has_grown
{
	my ($before, $after) = @_;

	return $after->{kb} > $before->{kb} + $NOISE_KB
	  || grep { $after->{$_} > $before->{$_} } qw(descriptors threads chunks);
}

ok(stays_flat($work{$_}), "$_ leak nothing") for sort keys %work;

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
