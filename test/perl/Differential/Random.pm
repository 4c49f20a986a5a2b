# Random choices.  All draw on rand(), so srand() repeats them.
package Differential::Random;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(pairkeys sum);

our @EXPORT_OK = qw(between chance pick weighted);

sub chance
{
	my ($probability) = @_;

	return rand() < $probability;
}

sub between
{
	my ($low, $high) = @_;

	return $low + int rand($high - $low + 1);
}

sub pick
{
	my (@choices) = @_;

	return $choices[ rand @choices ];
}

# weighted(3 => 'a', 1 => 'b') is 'a' three times in four.
sub weighted
{
	my (@choices) = @_;
	my $left = rand sum pairkeys @choices;

	while (@choices > 2)
	{
		my ($weight, $choice) = splice @choices, 0, 2;

		return $choice if ($left -= $weight) < 0;
	}
	return $choices[-1];
}

1;
