# One connection to the server, through psql.
package Bench::Session;

use strict;
use warnings;

use IPC::Open2  qw(open2);
use Time::HiRes qw(clock_gettime CLOCK_MONOTONIC);

my $END_OF_RESULT = '--end-of-result--';

# Starts an SQL shell, in which the command $echo prints a line.
sub run
{
	my ($class, $echo, @program) = @_;
	my $self = bless { echo => $echo }, $class;

	$self->{pid} = open2($self->{output}, $self->{input}, @program);
	return $self;
}

sub new
{
	my ($class, %settings) = @_;
	my $self = $class->run('\echo', qw(psql -XAtq -v ON_ERROR_STOP=1));

	$self->query(
		join ';',
		'SET log_min_messages = warning',
		'SET client_min_messages = warning',
		map { "SET $_ = '$settings{$_}'" } sort keys %settings);
	return $self;
}

# query() in two halves, so that several sessions can work at once.
sub start
{
	my ($self, $sql) = @_;

	print { $self->{input} } "$sql\n;\n$self->{echo} $END_OF_RESULT\n";
	return;
}

sub finish
{
	my ($self) = @_;
	my @rows;

	while (defined(my $line = readline $self->{output}))
	{
		chomp $line;
		return join "\n", @rows if $line eq $END_OF_RESULT;
		push @rows, $line;
	}
	die "a statement failed\n";
}

# Returns the rows as lines, with | between columns.
sub query
{
	my ($self, $sql) = @_;

	$self->start($sql);
	return $self->finish;
}

# Returns the milliseconds taken, and the rows.
sub timed_query
{
	my ($self, $sql) = @_;
	my $start = clock_gettime(CLOCK_MONOTONIC);
	my $rows = $self->query($sql);

	return (1000 * (clock_gettime(CLOCK_MONOTONIC) - $start), $rows);
}

sub DESTROY
{
	my ($self) = @_;

	local $? = 0;
	close $self->{input};
	waitpid $self->{pid}, 0;
	return;
}

1;
