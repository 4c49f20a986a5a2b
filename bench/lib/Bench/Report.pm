# Print figures as they come, and copy them to the file that CSV names.
package Bench::Report;

use strict;
use warnings;

our @PHASES = qw(plan read partition store join output);

my @CSV_COLUMNS = (
	qw(suite case variant engine rows ms runs speedup workers spilled_bytes
	  cached_rows checked_pages),
	(map { "${_}_ms" } @PHASES), 'note');

my ($suite, $case, @problems);

sub write_csv
{
	my ($mode, @values) = @_;

	return unless $ENV{CSV};
	open my $csv, $mode, $ENV{CSV} or die "cannot write $ENV{CSV}: $!\n";
	print {$csv} join(',', map { /[",]/ ? '"' . s/"/""/gr . '"' : $_ } @values),
	  "\n";
	close $csv or die "cannot write $ENV{CSV}: $!\n";
	return;
}

sub start
{
	my (@facts) = @_;

	STDOUT->autoflush(1);
	print "$_\n" for @facts;
	write_csv('>', @CSV_COLUMNS);
	return;
}

sub begin_suite
{
	($suite) = @_;
	$case = 'set-up';
	print "\n== $suite\n";
	return;
}

sub begin_case
{
	($case) = @_;
	print "\n$case\n";
	return;
}

sub details
{
	my ($figure) = @_;
	my @details;

	push @details, $figure->{note} if $figure->{note};
	push @details, "$figure->{workers} workers" if $figure->{workers};
	push @details, sprintf '%.0f MB spilled', $figure->{spilled_bytes} / 2**20
	  if $figure->{spilled_bytes};
	push @details, sprintf '%.1f%% cached',
	  100 * $figure->{cached_rows} / $figure->{row_count}
	  if $figure->{cached_rows};
	push @details, "$figure->{checked_pages} pages checked"
	  if $figure->{checked_pages};
	push @details, map { sprintf '%s %.1f', $_, $figure->{"${_}_ms"} }
	  grep { ($figure->{"${_}_ms"} // 0) >= 0.05 } @PHASES;
	return join ', ', @details;
}

# Takes any of the CSV columns, of which variant and ms are needed.
sub figure
{
	my (%figure) = @_;
	my $name = join ', ', $figure{variant}, $figure{engine} // ();
	my $per_row = $figure{rows} && sprintf '%.1f ns/row',
	  1e6 * $figure{ms} / $figure{rows};
	my $speedup = $figure{speedup} && sprintf '%.2fx', $figure{speedup};

	printf "  %-32s %10.2f ms %14s %8s  %s\n", $name, $figure{ms},
	  $per_row || '', $speedup || '', details(\%figure);

	@figure{qw(suite case)} = ($suite, $case);
	$figure{$_} &&= sprintf '%.3f', $figure{$_}
	  for grep { /ms$|speedup/ } keys %figure;
	write_csv('>>', map { $_ // '' } @figure{@CSV_COLUMNS});
	return;
}

sub problem
{
	my ($message) = @_;

	chomp $message;
	print "  FAILED: $message\n";
	push @problems, "$suite: $case: " . ($message =~ s/\n.*//sr);
	return;
}

# Returns the exit status.
sub finish
{
	print "\n", @problems ? map { "FAILED: $_\n" } @problems : "All checks held.\n";
	return @problems ? 1 : 0;
}

1;
