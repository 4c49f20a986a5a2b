# A client that speaks protocol/protocol.h to a test server's service.
package MockClient;

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use IO::Select;
use Socket qw(AF_UNIX MSG_NOSIGNAL SOCK_SEQPACKET pack_sockaddr_un);

our @EXPORT_OK = qw(parts protocol_version);

my $VERSION = 5;
my @REQUESTS = qw(none STATUS LEASE RUN RELEASE FIND_GPU NEXT KEEP STORE PIN
  CONFIRM PATCH PIPELINE HASHES);
my @REPLIES = qw(none STATUS GRANT DONE FAILED REVOKED REFUSED FULL VALUES ROWS);
my %KINDS = map { $REQUESTS[$_] => $_ } keys @REQUESTS;

sub protocol_version { return $VERSION; }

# A payload, each of whose parts is padded to 8 bytes
sub parts
{
	my (@parts) = @_;

	return join '', map { pack 'a* x!8', $_ } @parts;
}

sub new
{
	my ($class, $node) = @_;

	# The whole path may be too long for a socket's address.
	opendir my $folder, $node->data_dir . '/pg_stat_tmp' or croak "opendir: $!";
	my $path = '/proc/self/fd/' . fileno($folder) . '/hashpart.socket';

	socket my $peer, AF_UNIX, SOCK_SEQPACKET, 0 or croak "socket: $!";
	connect $peer, pack_sockaddr_un($path) or croak "connect: $!";
	return bless { peer => $peer }, $class;
}

sub packet
{
	my ($self) = @_;

	IO::Select->new($self->{peer})->can_read(60) or croak 'the service is silent';
	sysread $self->{peer}, my $packet, 1 << 20;
	return $packet // '';
}

# Returns the kind of reply and any reason, and keeps the amount and payload.
sub reply
{
	my ($self) = @_;
	my $packet = $self->packet or return 'closed';
	my ($kind, $text, $amount, $size) = unpack 'x4 L x56 Z256 x8 Q2', $packet;

	$self->{amount} = $amount;
	$self->{payload} = '';
	$self->{payload} .= $self->packet || croak 'the payload is short'
	  while length $self->{payload} < $size;
	return join ' ', $REPLIES[$kind], $text || ();
}

sub amount
{
	my ($self) = @_;

	return $self->{amount} // 0;
}

sub payload
{
	my ($self) = @_;

	return $self->{payload};
}

# "size" is what the request claims of its payload.
sub request
{
	my ($self, $kind, $payload, $size) = @_;

	send $self->{peer}, pack('L2 Q', $VERSION, $KINDS{$kind}, $size // length $payload),
	  MSG_NOSIGNAL;
	send $self->{peer}, $payload, MSG_NOSIGNAL if length $payload;
	return $self;
}

1;
