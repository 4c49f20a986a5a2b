# Watches one backend and the service for leaks, on top of ServiceTest.
package LeakTest;

use strict;
use warnings;

use Test::More;

use ServiceTest qw(await resources service_pid with_timeout);

my $ROUNDS = 20;

# Memory may grow by "noise_kb" in a round.
sub new
{
	my ($class, $node, $noise_kb) = @_;
	my $session = $node->background_psql('postgres', on_error_stop => 0);

	$session->set_query_timer_restart;
	return bless {
		session => $session,
		backend => $session->query_safe('SELECT pg_backend_pid()'),
		service => service_pid(),
		noise_kb => $noise_kb
	}, $class;
}

# Runs a statement that would never end.  Timeouts of 1 to 10 ms strike at
# every step.
sub all_cancelled
{
	my ($self, $count, $statement) = @_;
	my $session = $self->{session};
	my $output = $session->query(
		join '',
		map { with_timeout(1 + $_ % 10, $statement) =~ s/;/\\;/r . ";\n" } 1 .. $count);
	my @errors = $session->{stderr} =~ /ERROR: +(.*)/g;
	my @others = grep { !/statement timeout/ } @errors;

	$session->{stderr} = '';
	return 1 if @errors == $count && !@others;
	diag join "\n", @errors - @others . " of $count were cancelled", @others, $output;
	return 0;
}

sub has_grown
{
	my ($self, $before, $after) = @_;

	return $after->{kb} > $before->{kb} + $self->{noise_kb}
	  || grep { $after->{$_} > $before->{$_} } qw(descriptors threads chunks);
}

# Caches and malloc() grow at first, but only a leak grows in every round.
# The work returns whether it went well.
sub stays_flat
{
	my ($self, $work) = @_;
	my ($backend, $service) = @$self{qw(backend service)};
	my @growth;

	for (1 .. $ROUNDS)
	{
		my %before = map { $_ => resources($_) } $backend, $service;

		$work->() or return 0;

		# The service notices in its own time that a client has gone.
		await(sub { resources($service)->{sockets} <= $before{$service}{sockets} });
		my @grown = grep { $self->has_grown($before{$_}, resources($_)) } $backend, $service;
		return 1 unless @grown;
		push @growth, map { ($before{$_}, resources($_)) } @grown;
	}
	diag explain @growth;
	return 0;
}

1;
