# A mock client breaks the rules of protocol/cache.h in turn, and loses only its
# own connection.
use strict;
use warnings;

use Test::More;

use CacheTest   qw(cache create_table on_device served start_cache_server);
use MockClient  qw(parts);
use ServiceTest qw(service_pid);

my $NO_PART = 2**32 - 1;
my ($NUMERICS, $ENTRIES, $DICTIONARY) = 1 .. 3;
my $node = start_cache_server('best', 16);

create_table('t', 1000);
cache('t');
my $pid = service_pid();

# The mock's table is in no database.  Its one page has the keys 0 to 3.
my %SOUND = (
	location => on_device() ? 1 : 0,
	nsegments => 1,
	attnums => [1],
	visible => 1,
	page_ends => [4],
	number => 0,
	map_lsn => 1,
	query => 0,

	# its vector
	vectors => 1,
	data => pack('C4 x4', 0 .. 3),
	highest_code => 3,
	rows => 4,
	entries => 4,
	longest => 0,
	nulls_at => $NO_PART,
	ends_at => $NO_PART,
	bytes_at => 0,
	encoding => 0,
	width => 1,
	scale => 0,

	# a count of the keys' remainders
	ntables => 1,
	hash => 2,
	key_count => 1,
	key_column => 0,
	method => 0,
	sink => 0,
	partitions => [3],
	values => [],
	threads => 1,
	piece_rows => 100,
	left_out => 0);

sub table
{
	my (%m) = @_;

	return pack 'x24 L3', 0, 1, $m{location};
}

sub attnums
{
	my (%m) = @_;

	return pack 's*', @{ $m{attnums} };
}

sub ncolumns
{
	my (%m) = @_;

	return $m{ncolumns} // scalar @{ $m{attnums} };
}

sub map_view
{
	my (%m) = @_;

	return pack 'Q2 x120', @m{qw(map_lsn visible)};
}

sub segment
{
	my (%m) = @_;

	return parts(
		table(%m) . pack('L', $m{number}) . map_view(%m)
		  . pack('L2 Q', $m{npages} // scalar @{ $m{page_ends} }, ncolumns(%m), $m{query}),
		pack('(x8 Q)*', @{ $m{page_ends} }),
		attnums(%m),
		(pack('x8 Q L7 C3 x', $m{highest_code}, $m{size} // length $m{data},
			@m{qw(rows entries longest nulls_at ends_at bytes_at encoding width scale)}),
		$m{data}) x $m{vectors});
}

sub pipeline
{
	my (%m) = @_;

	return parts(
		pack('L2 S x62 C x31 L2 a4096 L a3332 L3 x4 Q2',
			@m{qw(hash key_count key_column method sink)},
			$m{ncandidates} // scalar @{ $m{partitions} },
			pack('L*', @{ $m{partitions} }),
			@{ $m{values} } / 2, pack('C*', @{ $m{values} }),
			$m{threads}, 0, $m{piece_rows}, 1 << 24, 100),
		pack('C', $m{left_out}));
}

my %PAYLOADS = (
	KEEP => sub {
		my (%m) = @_;
		return parts(table(%m) . pack('L3', 0, $m{nsegments}, ncolumns(%m)), attnums(%m));
	},
	PIN => sub {
		my (%m) = @_;
		return parts(
			pack('L3 x4 Q', $m{pin_location} // $m{location}, $m{ntables}, ncolumns(%m), 1 << 24),
			table(%m) . pack('L', $m{nsegments}), attnums(%m), map_view(%m));
	},
	STORE => \&segment,
	PATCH => \&segment,
	PIPELINE => \&pipeline);

sub payload
{
	my ($kind, %changes) = @_;

	return $PAYLOADS{$kind}->(%SOUND, %changes);
}

# The amount of the answer to PIN is the query's id.
sub request
{
	my ($client, $kind, %changes) = @_;

	return $client->request($kind, payload($kind, query => $client->amount, %changes));
}

sub ask
{
	my (@request) = @_;

	return request(@request)->reply;
}

# A new client, which has got far enough to make this kind of request
sub ready_for
{
	my ($kind, %changes) = @_;
	my $client = MockClient->new($node);

	return $client if $kind =~ /KEEP|STORE|PIN/;
	ask($client, 'PIN', %changes) eq 'DONE' or die "no pins\n";
	return $client;
}

sub is_refused
{
	my ($client, $reason, $name) = @_;

	return like($client->reply . ', ' . $client->reply,
		qr/^FAILED .*$reason.*, closed$/, "refused: $name");
}

sub counts_right
{
	my ($name) = @_;
	my $client = ready_for('PIPELINE');

	return is(join(' ', ask($client, 'PIPELINE'), unpack 'L4', $client->payload),
		'DONE 2 1 1 0', $name);
}

is(ask(ready_for($_), $_), 'DONE', "accepted: a sound $_") for qw(KEEP STORE PIN PATCH);
counts_right('accepted: a sound PIPELINE');
is(ask(ready_for('PIPELINE'), 'PIPELINE', sink => 1, values => [ 0, 8 ]),
	'DONE', 'accepted: a sound stream');

for my $case (
	[ KEEP => location => 2 ],
	[ KEEP => nsegments => 2**32 - 1 ],
	[ KEEP => ncolumns => 2**32 - 1 ],
	[ KEEP => attnums => [ 2, 1 ] ],
	[ KEEP => attnums => [ 1, 1 ] ],
	[ STORE => location => 2 ],
	[ STORE => npages => 2**32 - 1 ],
	[ STORE => page_ends => [ (4) x 1022 ] ],
	[ STORE => page_ends => [ 5, 4 ] ],
	[ STORE => page_ends => [292], rows => 292, entries => 292, width => 0 ],
	[ STORE => visible => 3 ],
	[ STORE => ncolumns => 2 ],
	[ STORE => ncolumns => 2**32 - 1 ],
	[ STORE => size => 2**32 - 1 ],
	[ STORE => rows => 5 ],
	[ STORE => entries => 3 ],
	[ STORE => width => 3 ],
	[ STORE => width => 4 ],
	[ STORE => nulls_at => 8 ],
	[ STORE => nulls_at => 1 ],
	[ STORE => encoding => 4 ],
	[ STORE => encoding => $NUMERICS, scale => 200 ],
	[ STORE => encoding => $ENTRIES, longest => 3 ],
	[ STORE => encoding => $ENTRIES, longest => 2**30 ],
	[ STORE => encoding => $ENTRIES, longest => 9, ends_at => 0, data => pack 'L4', 2, 1, 3, 4 ],
	[ STORE => encoding => $ENTRIES, longest => 9, ends_at => 0, data => pack 'L4', 5, 10, 15, 20 ],
	[ STORE => encoding => $DICTIONARY, longest => 1, entries => 3 ],
	[ PIN => location => 2 ],
	[ PIN => pin_location => 1 - $SOUND{location} ],
	[ PIN => ntables => 2 ],
	[ PIN => ntables => 2**32 - 1 ],
	[ PIN => ncolumns => 2**32 - 1 ],
	[ PIN => nsegments => 2 ],
	[ PIN => nsegments => 2**32 - 1 ],
	[ PATCH => page_ends => [], rows => 0, entries => 0 ],
	[ PATCH => rows => 5 ],
	[ PATCH => attnums => [], vectors => 0 ],
	[ PIPELINE => hash => 3 ],
	[ PIPELINE => key_count => 0 ],
	[ PIPELINE => key_count => 33 ],
	[ PIPELINE => key_column => 1 ],
	[ PIPELINE => method => 9 ],
	[ PIPELINE => sink => 2 ],
	[ PIPELINE => partitions => [] ],
	[ PIPELINE => partitions => [0] ],
	[ PIPELINE => partitions => [ 2**24 + 1 ] ],
	[ PIPELINE => partitions => [ (2**24) x 5 ] ],
	[ PIPELINE => ncandidates => 1025 ],
	[ PIPELINE => threads => 0 ],
	[ PIPELINE => threads => 2**32 - 1 ],
	[ PIPELINE => piece_rows => 0 ],
	[ PIPELINE => values => [ 0, 8 ] ],
	[ PIPELINE => sink => 1, partitions => [ 2, 3 ] ],
	[ PIPELINE => sink => 1, values => [ 0, 3 ] ],
	[ PIPELINE => sink => 1, values => [ 1, 8 ] ],
	[ PIPELINE => sink => 1, values => [ 2, 4 ] ],
	[ PIPELINE => sink => 1, values => [ 0, 8, 0, 8 ] ])
{
	my ($kind, %changes) = @$case;

	is_refused(request(ready_for($kind), $kind, %changes),
		'malformed', "$kind with a bad " . join ' and ', sort keys %changes);
}

for my $kind (sort keys %PAYLOADS)
{
	my $sound = payload($kind);

	is_refused(ready_for($kind)->request($kind, substr $sound, 0, $_),
		'malformed', "$_ bytes of a $kind")
	  for 0, 8, length($sound) - 8;
	is_refused(ready_for($kind)->request($kind, '', 1 << 40),
		'too large', "a $kind of a terabyte");
	ready_for($kind)->request($kind, $sound, 2 * length $sound);
}

is_refused(MockClient->new($node)->request($_, ''), 'out of turn', "$_ without pins")
  for qw(CONFIRM PIPELINE HASHES);
is_refused(ready_for('CONFIRM', map_lsn => 2)->request('CONFIRM', ''),
	'in doubt', 'a CONFIRM that leaves a doubt');
is(ask(ready_for('PIPELINE', map_lsn => 2), 'PIPELINE'),
	'REFUSED there are no rows', 'a PIPELINE gets no page that is in doubt');
is(ask(ready_for('PIPELINE'), 'PIPELINE', left_out => 1),
	'REFUSED there are no rows', '... or that it leaves out');
like(ask(MockClient->new($node), 'PATCH'), qr/^REFUSED/, 'a PATCH needs a query');

{
	my $client = ready_for('PIPELINE');

	is(ask($client, 'PIPELINE', method => 8), 'VALUES', 'the service asks for hashes');
	is_refused($client->request('HASHES', pack 'Q3', 1 .. 3), 'too few', 'too few hashes');
}

like(ask(ready_for('STORE'), 'STORE', @$_), qr/^REFUSED/, "no place for another $_->[0]")
  for [ number => 1 ], [ attnums => [2] ];

{
	my ($dropper, $loader) = map { MockClient->new($node) } 1 .. 2;

	# As if both were cancelled, and their requests overtaken by the next load's
	ask(ready_for($_), $_) for qw(KEEP STORE);
	ask($dropper, 'KEEP', attnums => []);
	counts_right('a KEEP that was overtaken drops nothing');
	ask($loader, 'STORE', data => pack 'x8');
	counts_right('a STORE that was overtaken replaces nothing');
}

counts_right("the mock's table is intact");
is(served('t'), 'all', 'so is the real one');
is(service_pid(), $pid, 'one service saw all of this through');

done_testing();
