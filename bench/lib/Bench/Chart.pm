# Bar charts in SVG, from a benchmark's CSV file on standard input.
package Bench::Chart;

use strict;
use warnings;

use Exporter         qw(import);
use List::Util       qw(mesh);
use Text::ParseWords qw(parse_line);

our @EXPORT_OK = qw(bar bar_height chart read_figures text with_commas);

sub bar_height { return 15; }

# Returns a hash for each row.
sub read_figures
{
	my ($header, @rows) = map { [ parse_line(',', 0, s/\s+\z//r =~ s/(['\\])/\\$1/gr) ] } readline *STDIN;

	return map { +{ mesh $header, $_ } } @rows;
}

sub with_commas
{
	my ($number) = @_;

	return $number =~ s/(?<=\d)(?=(?:\d{3})+\z)/,/gr;
}

sub text
{
	my ($x, $y, $words, $attributes) = @_;

	return sprintf qq{<text x="%.0f" y="%d"%s>%s</text>\n}, $x, $y,
	  $attributes ? " $attributes" : '', $words;
}

sub bar
{
	my ($x, $y, $width, $color, $label) = @_;

	return sprintf(qq{<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>\n},
		$x, $y, $width, bar_height(), $color)
	  . text($x + $width + 5, $y + 12, $label);
}

sub chart
{
	my ($width, $height, $title, @parts) = @_;

	return qq{<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 $width $height"},
	  qq{ font-family="sans-serif" font-size="12">\n},
	  qq{<rect width="100%" height="100%" fill="white"/>\n},
	  text(20, 28, $title =~ s/([<&])/'&#' . ord($1) . ';'/ger, 'font-size="16" font-weight="bold"'),
	  @parts, "</svg>\n";
}

1;
