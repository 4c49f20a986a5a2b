#!/usr/bin/perl
# Draw the grid suite of "make bench-gpu CSV=file" as SVG.
#
#   bench/gpu/chart.pl NAME_OF_GPU <file >chart.svg

use strict;
use warnings;

use List::Util qw(max);

my %COLOR = (ours => '#1b6ca8', baseline => '#b8b8b8');
my ($WIDTH, $HEIGHT) = (860, 400);
my ($PANEL_WIDTH, $TOP, $ROW_HEIGHT, $BAR_HEIGHT) = (420, 96, 42, 15);
my ($LABEL_WIDTH, $LONGEST_BAR) = (92, 250);

sub read_grid
{
	my ($header, @lines) = map { [ split /,/x, s/\s+\z//xr ] } readline *STDIN;
	my @cases;

	for my $line (@lines)
	{
		my %case;
		@case{@$header} = @$line;
		push @cases, \%case if $case{suite} eq 'grid';
	}
	return @cases;
}

sub text
{
	my ($x, $y, $words, $attributes) = @_;

	return sprintf qq{<text x="%.0f" y="%d"%s>%s</text>\n}, $x, $y,
	  $attributes ? " $attributes" : '', $words;
}

sub bar
{
	my ($x, $y, $width, $side, $label) = @_;

	return sprintf(
		qq{<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>\n},
		$x, $y, $width, $BAR_HEIGHT, $COLOR{$side})
	  . text($x + $width + 5, $y + 12, $label);
}

sub panel
{
	my ($left, $pixels_per_ms, @cases) = @_;
	my $x = $left + $LABEL_WIDTH;
	my $y = $TOP;
	my $bold = 'font-weight="bold"';
	my $svg = text($x, $y - 12, 8 * $cases[0]{key_bytes} . '-bit keys', $bold)
	  . text($x - 8, $y - 12, 'partitions', 'text-anchor="end"');

	for my $case (@cases)
	{
		my ($ours, $baseline) = @$case{qw(ours_ms baseline_ms)};
		my $partitions = $case->{partitions} =~ s/(?<=\d)(?=(?:\d{3})+\z)/,/gxr;

		$svg .= text($x - 8, $y + 20, $partitions, 'text-anchor="end"');
		$svg .= bar($x, $y, $ours * $pixels_per_ms, 'ours',
			sprintf '%.2f (%.2f&#215;)', $ours, $baseline / $ours);
		$svg .= bar($x, $y + $BAR_HEIGHT + 1, $baseline * $pixels_per_ms,
			'baseline', sprintf '%.2f', $baseline);
		$y += $ROW_HEIGHT;
	}
	return $svg;
}

my $gpu = shift // die "usage: $0 NAME_OF_GPU <file.csv >chart.svg\n";
my @cases = read_grid() or die "the CSV file has no rows of the grid suite\n";
my $pixels_per_ms =
  $LONGEST_BAR / max(map { @$_{qw(ours_ms baseline_ms)} } @cases);
my $title = sprintf 'Milliseconds to partition %.0f million keys (%s)',
  $cases[0]{rows} / 1e6, $gpu =~ s/([<&])/'&#' . ord($1) . ';'/gexr;

print qq{<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 $WIDTH $HEIGHT"},
  qq{ font-family="sans-serif" font-size="12">\n},
  qq{<rect width="100%" height="100%" fill="white"/>\n},
  text(20, 28, $title, 'font-size="16" font-weight="bold"'),
  bar(20, 40, $BAR_HEIGHT, 'ours', 'hashpart'),
  bar(120, 40, $BAR_HEIGHT, 'baseline', 'hash + CUB'),
  panel(0, $pixels_per_ms, grep { $_->{key_bytes} == 4 } @cases),
  panel($PANEL_WIDTH, $pixels_per_ms, grep { $_->{key_bytes} == 8 } @cases),
  "</svg>\n";
