# A mock client, which breaks the rules of protocol/protocol.h in turn.
use strict;
use warnings;

use IO::Select;
use Socket qw(AF_UNIX MSG_NOSIGNAL SOCK_SEQPACKET pack_sockaddr_un);
use Test::More;

use MockClient  qw(protocol_version);
use ServiceTest qw(await await_sleep begin finish resources run service_pid start_server
  status);

my $VERSION = protocol_version();
my ($STATUS, $LEASE, $RUN, $RELEASE) = 1 .. 4;
my @REPLIES = qw(none STATUS GRANT DONE FAILED REVOKED);
my $MB = 1024 * 1024;

my $node = start_server(
	'best',
	'hashpart.pinned_memory = 16MB',
	'hashpart.gpu_memory = 128MB');
my $pid = service_pid();

sub request
{
	my ($kind) = @_;

	return pack 'L2', $VERSION, $kind;
}

sub job
{
	my (%changes) = @_;
	my %job = (
		rows => 1000,
		kind => 1,
		probe_rows => 0,
		partitions => 8,
		hash => 0,
		key_width => 8,
		wanted => 7,
		widths => [8],
		%changes);

	return request($RUN) . pack 'QL7C*',
	  @job{qw(rows kind probe_rows partitions hash key_width wanted)},
	  $job{ncolumns} // scalar @{ $job{widths} }, @{ $job{widths} };
}

sub tell_service
{
	my ($peer, $packet) = @_;

	return send $peer, $packet, MSG_NOSIGNAL;
}

# Returns the kind of reply, with a GRANT's serial or a failure's reason.
sub reply
{
	my ($peer) = @_;

	IO::Select->new($peer)->can_read(60) or return 'silence';
	sysread $peer, my $packet, 4096 or return 'closed';
	my ($kind, $serial, $text) = unpack 'x4 L Q x48 Z*', $packet;
	my %detail = (GRANT => " $serial", FAILED => " $text");
	return $REPLIES[$kind] . ($detail{ $REPLIES[$kind] } // '');
}

sub ask
{
	my ($peer, $packet) = @_;

	tell_service($peer, $packet);
	return reply($peer);
}

sub mock_client
{
	# The whole path may be too long for a socket's address.
	opendir my $folder, $node->data_dir . '/pg_stat_tmp' or die "opendir: $!\n";
	my $path = '/proc/self/fd/' . fileno($folder) . '/hashpart.socket';

	socket my $peer, AF_UNIX, SOCK_SEQPACKET, 0 or die "socket: $!\n";
	connect $peer, pack_sockaddr_un($path) or die "connect: $!\n";
	ask($peer, request($STATUS)) eq 'STATUS' or die "no status\n";
	return $peer;
}

# Returns a client that holds the only chunk, and its GRANT.
sub lessee
{
	my $peer = mock_client();
	my $grant = ask($peer, request($LEASE));

	$grant =~ /^GRANT/ or die "no lease: $grant\n";
	return ($peer, $grant);
}

for my $case (
	[ 'an ordinary job', job() ],
	[ 'no rows', job(rows => 0) ],
	[ 'a full chunk', job(rows => 2 * $MB, wanted => 1, widths => []) ],
	[ 'the most columns', job(rows => 64, widths => [ (64) x 4095 ]) ],
	[ 'the most partitions', job(rows => $MB, partitions => 2**24, wanted => 1) ],
	[ 'the most offsets', job(rows => 1, partitions => 2 * $MB - 1, wanted => 2, widths => []) ],
	[ 'the most keys', job(rows => 4 * $MB, partitions => 2**24, key_width => 4, wanted => 1, widths => []) ],
	[ 'the largest build side', job(kind => 2, rows => 2 * $MB) ],
	[ 'the largest probe side', job(kind => 2, rows => 0, probe_rows => 2 * $MB) ])
{
	my ($peer) = lessee();

	is(ask($peer, $case->[1]), 'DONE', "accepted: $case->[0]");
}

for my $case (
	[ 'too large', job(rows => 2 * $MB + 1, wanted => 1, widths => []) ],
	[ 'too large', job(rows => 1 << 61) ],
	[ 'too large', job(rows => $MB, widths => [64]) ],
	[ 'too large', job(partitions => 2**24) ],
	[ 'too large', job(kind => 2, probe_rows => 2**32 - 1) ],
	[ 'unknown kind', job(kind => 3) ],
	[ '0 partitions', job(partitions => 0) ],
	[ '4294967295 partitions', job(partitions => 2**32 - 1) ],
	[ 'unknown hash', job(hash => 4) ],
	[ 'keys of 2 bytes', job(key_width => 2) ],
	[ 'keys of 4 bytes', job(key_width => 4, hash => 3) ],
	[ 'unknown outputs', job(wanted => 8) ],
	[ 'values of 0 bytes', job(widths => [ 8, 0 ]) ],
	[ 'values of 65 bytes', job(widths => [65]) ],
	[ '4097 columns', job(rows => 1, widths => [ (1) x 4097 ]) ],
	[ 'malformed', job(rows => 1, widths => [ (1) x 9000 ]) ],
	[ 'malformed', job(ncolumns => 2) ],
	[ 'malformed', request($RUN) ],
	[ 'malformed', 'x' ],
	[ 'another version', pack 'L2', $VERSION + 1, $RELEASE ],
	[ 'out of turn', request($LEASE) ],
	[ 'out of turn', request($RELEASE) ])
{
	my ($reason, $packet) = @$case;
	my ($peer) = lessee();

	like(ask($peer, $packet) . ', ' . reply($peer),
		qr/^FAILED .*$reason.*, closed$/, "refused: $reason");
}
like(ask(mock_client(), $_), qr/^FAILED .*out of turn/, 'refused without a lease')
  for job(), request($RELEASE), request(99);

{
	my ($peer, $grant) = lessee();

	close $peer;
	is((lessee())[1], $grant, "a departed client's chunk is used again");

	($peer, $grant) = lessee();
	is(run('SELECT try()'), 'gpu', 'a stalled client does not hold up a call');
	is(reply($peer), 'REVOKED', '... but loses its lease');
	isnt((lessee())[1], $grant, '... and no one else gets that chunk');
}

# Had the greedy client overtaken, it would have lost its new lease to the waiter.
sub fate_of_greedy_client
{
	my $waiter = mock_client();
	my ($greedy) = lessee();

	tell_service($waiter, request($LEASE));
	await_sleep($pid);
	tell_service($greedy, $_) for job(), request($RELEASE), request($LEASE);
	reply($waiter) =~ /^GRANT/ or return 'the waiter got nothing';
	close $waiter;

	# If this process was held up, the first lease ran out, which shows nothing.
	return if reply($greedy) eq 'REVOKED';
	return reply($greedy) =~ s/ \d+//r . ' ' . ask($greedy, job());
}

{
	my $fate;

	await(sub { $fate = fate_of_greedy_client() });
	is($fate, 'GRANT DONE', 'a waiting client goes before one that has had its turn');
}

{
	my $deaf = mock_client();

	tell_service($deaf, request($STATUS)) for 1 .. 5000;
	is(run('SELECT try()'), 'gpu', 'a client that reads nothing harms no one');
}

{
	my $idle = $node->background_psql('postgres');

	$idle->query_safe(<<~'SQL');
		BEGIN;
		DECLARE c CURSOR FOR SELECT hashpart(ARRAY(SELECT generate_series(1, 1000)), 8);
		FETCH c;
		SQL
	my @sessions = map { begin('SELECT DISTINCT try() FROM generate_series(1, 20)') } 1 .. 8;
	is_deeply(
		[ map { finish($_) } @sessions ],
		[ ('gpu') x 8 ],
		'eight connections share one chunk beside an idle cursor');
	is(status('pinned_memory_used, gpu_memory_used'),
		16 * $MB . '|' . 128 * $MB, '... within the limits');
	$idle->quit;
}

is(service_pid(), $pid, 'one service saw all of this through');
is(resources($pid)->{chunks}, 1, '... and has one chunk left');

done_testing();
