# What the GPU service adds to the cost of the transfers and of a connection.
use strict;
use warnings;

use Bench qw(attempt engines session sql wanted);
use Bench::Report;

my $KEYS = 2**28;
my $CONNECTIONS = 9;

sub through_the_service
{
	my ($key_bytes) = @_;
	my $title = "2^28 keys of $key_bytes bytes through the service, P = 1024";

	return unless wanted($title);
	Bench::Report::begin_case($title);
	open my $client, '-|', 'build/bench/service', 'build/hashpart_service', $KEYS,
	  $key_bytes, sql(q{SELECT setting FROM pg_settings WHERE name = 'hashpart.gpu_memory'})
	  or die "cannot run build/bench/service: $!\n";
	my %ms = map { /^(\w+)_ms (\S+)/ } <$client>;
	close $client or die "build/bench/service failed\n";

	my $copies = $ms{upload} + $ms{download};
	Bench::Report::figure(variant => $_, ms => $ms{$_}) for qw(upload download);
	Bench::Report::figure(variant => 'upload + download', ms => $copies);
	return Bench::Report::figure(
		variant => 'service, pinned to pinned',
		ms => $ms{service},
		speedup => $copies / $ms{service});
}

# The CPU engine's figures show how much of the difference is PostgreSQL's own.
sub first_calls
{
	my $title = "A new connection's calls on 100,000 rows, median of $CONNECTIONS";

	return unless wanted($title);
	Bench::Report::begin_case($title);
	sql(<<~'SQL');
		CREATE TABLE first_call AS SELECT g::int8 AS k FROM generate_series(1, 100000) g;
		VACUUM ANALYZE first_call
		SQL
	for my $engine (engines())
	{
		my %times;

		for (1 .. $CONNECTIONS)
		{
			my $session = session('hashpart.engine' => $engine);

			for my $call (qw(first second))
			{
				my ($ms, $rows) = $session->timed_query(<<~'SQL');
					SELECT sum(cardinality(k))
					FROM hashpart_scan('first_call', 'k', 1024) AS (id int, start int8, k int8[])
					SQL
				die "returned $rows rows\n" if $rows != 100_000;
				push @{ $times{$call} }, $ms;
			}
		}
		Bench::Report::figure(
			variant => "$_ call",
			engine => $engine,
			ms => (sort { $a <=> $b } @{ $times{$_} })[ $CONNECTIONS / 2 ])
		  for qw(first second);
	}
	return;
}

attempt(\&first_calls);
if (grep { $_ eq 'gpu' } engines())
{
	for my $key_bytes (8, 4)
	{
		attempt(sub { through_the_service($key_bytes) });
	}
}
