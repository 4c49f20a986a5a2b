# A piece of SQL, with what the generator knows of its values.  That knowledge
# keeps a query from failing, and from having more than one right answer.
#
#   sql       the text, with marks for features and constants: see finish()
#   type      PostgreSQL's name for it; kind() lumps int2 with int4, and so on
#   samples   literals that it may well be equal to
#   bound     no finite value is larger in magnitude
#   grain     every finite value is a multiple of 1 / grain
#   special   it may be NaN or infinite
#   twins     equal values may print differently, as 1.0 and 1.00, or 0 and -0
#
# A column that can be a key also has:
#
#   pool      columns of one pool have values in common
#   distinct  about how many different values it has
package Differential::Value;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(any max uniq);

use Differential::Random qw(chance pick);

our @EXPORT_OK = qw(canonical constant derive finish fits infinity kind tag);

my %KINDS = (
	(map { $_ => 'integer' } qw(int2 int4 int8)),
	(map { $_ => 'float' } qw(float4 float8)),
	(map { $_ => 'text' } qw(varchar bpchar)));

my %LIMITS = (int2 => 2**15, int4 => 2**31, int8 => 2**63, float4 => 1e30);

sub infinity { return 9**9**9; }

sub kind
{
	my ($value) = @_;

	return $KINDS{ $value->{type} } // $value->{type};
}

sub fits
{
	my ($bound, $type) = @_;

	return $bound + 1 < ($LIMITS{$type} // 1e200);
}

# Marks SQL as a use of a feature.  What is left out of a query is not counted.
sub tag
{
	my ($feature, $sql) = @_;

	return defined $feature ? "/*$feature*/$sql" : $sql;
}

# A value like the first operand, and as awkward as the worst of them.
sub derive
{
	my ($sql, $operands, %facts) = @_;

	return {
		%{ $operands->[0] }{qw(type samples)},
		bound => max(map { $_->{bound} // 0 } @$operands),
		grain => max(map { $_->{grain} // 1 } @$operands),
		special => scalar(any { $_->{special} } @$operands),
		twins => scalar(any { $_->{twins} } @$operands),
		%facts,
		sql => $sql
	};
}

sub spell
{
	my ($type, $literal) = @_;

	return $literal if $literal eq 'NULL';
	return "'$literal'" if kind({ type => $type }) eq 'text';
	return $literal =~ s/^(-.*)/($1)/r
	  if $type eq 'int4' && $literal =~ /^-?\d{1,9}$/
	  || $type eq 'numeric' && $literal =~ /^-?\d+[.]\d+$/;
	return "$type '$literal'";
}

# A constant that suits a value: the given literal, or one of its samples.
sub constant
{
	my ($like, $literal) = @_;
	my %constant = (type => $like->{type}, samples => $like->{samples});

	$literal //= pick(@{ $like->{samples} });
	$constant{type} = 'text' if $like->{type} eq 'varchar';
	if (kind($like) =~ /integer|numeric|float/ && $literal =~ /^-?\d+(?:[.](\d+))?$/)
	{
		my $scale = length($1 // '');

		# Floats are given in quarters.
		$constant{grain} = kind($like) eq 'float' ? 4 : 10**$scale;
		$constant{bound} = abs $literal;
		$constant{type} = fits($constant{bound}, 'int4') ? 'int4' : 'int8'
		  if kind($like) eq 'integer';
	}
	else
	{
		$constant{special} = $literal =~ /NaN|infinity/i;
	}
	return { %constant, sql => "{$constant{type}:$literal}" };
}

# Which of two twins names a group, or is the least, is left open.  This prints
# both alike.
sub canonical
{
	my ($value) = @_;
	my %spellings = (
		numeric => "trim_scale($value->{sql})",
		float => "($value->{sql} + $value->{type} '0')",
		text => "$value->{sql}::text");

	return $value unless $value->{twins};
	return { %$value, sql => $spellings{ kind($value) } };
}

# Returns plain SQL, its features, and the arguments for its parameters, which
# take the place of that share of the constants.
sub finish
{
	my ($sql, $parameter_share) = @_;
	my @features = uniq $sql =~ m{/[*](.*?)[*]/}g;
	my (@arguments, %spelled);

	# An expression must be spelled alike in GROUP BY and above it.
	my $replace = sub {
		my ($type, $literal) = @_;

		return $spelled{"$type:$literal"} //=
		  chance($parameter_share)
		  ? '$' . push(@arguments, spell($type, $literal)) . "::$type"
		  : spell($type, $literal);
	};

	$sql =~ s{/[*].*?[*]/}{}g;
	$sql =~ s/\{(\w+):(.*?)\}/$replace->("$1", "$2")/ge;
	return ($sql, \@features, \@arguments);
}

1;
