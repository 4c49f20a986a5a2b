# Random expressions over a scope, which is a list of columns.  None can fail,
# except those of hazard().  Differential::Value describes what they return.
package Differential::Expression;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(any first max maxstr);

use Differential::Random qw(between chance pick weighted);
use Differential::Value  qw(constant derive fits infinity kind tag);

our @EXPORT_OK = qw(column expression hazard predicate);

my $NUMBER = 'integer numeric float';
my $MOMENT = 'date timestamp timestamptz';

my @PATTERNS = (
	'%', '', '_', '__%', 'a%', 'ab%', '%c', '%b%', 'a_c', '%a%c%', '%1%2%', '_b%', 'abc', 'ab ', '% ',
	'a\%c', '%\_%', '%é', '%né%', '_t_', '日%', '_本%', '%本_', '%a_%_c%', '%%c%%');

# The fields of extract(), each with its bound, grain and samples
my %FIELDS = (
	year => [ 13_000, 1, 1999, 2000, -44 ],
	month => [ 12, 1, 1, 2, 12 ],
	day => [ 31, 1, 1, 15, 29 ],
	quarter => [ 4, 1, 1, 4 ],
	dow => [ 6, 1, 0, 3 ],
	doy => [ 366, 1, 60, 366 ],
	week => [ 53, 1, 1, 52 ],
	century => [ 130, 1, 20, -1 ],
	hour => [ 23, 1, 0, 12 ],
	minute => [ 59, 1, 0, 30 ],
	second => [ 60, 1e6, 0, 15.25 ],
	epoch => [ 4e11, 1e6, 0, 946_684_800 ]);
my @DATE_FIELDS = qw(year year year month month day quarter dow doy week century);

# Kinds are listed with spaces between them.
sub is_of
{
	my ($value, $kinds) = @_;

	return index(" $kinds ", ' ' . kind($value) . ' ') >= 0;
}

# A column of one of the kinds, or nothing
sub column
{
	my ($scope, $kinds) = @_;
	my @columns = $kinds ? grep { is_of($_, $kinds) } @$scope : @$scope;

	return @columns ? weighted(map { ($_->{weight} // 4) => $_ } @columns) : undef;
}

# Something of the same kind to combine a value with
sub partner
{
	my ($scope, $value, $depth) = @_;

	return chance(0.5) && expression($scope, $depth, kind($value)) || constant($value);
}

sub convert
{
	my ($value, $type) = @_;

	return derive(tag('cast', "$value->{sql}::$type"), [$value], type => $type);
}

# The type in which PostgreSQL combines numbers.  The names sort by width.
sub common_type
{
	my (@values) = @_;

	return maxstr map { $_->{type} } @values;
}

# Each rule takes a scope, a value and the depth that is left.  It returns a
# new value, or nothing if that might fail.

sub arithmetic
{
	my ($scope, $x, $depth) = @_;
	my $operator = pick(qw(+ - *));
	my $y = kind($x) eq 'numeric' && chance(0.3) && expression($scope, $depth, 'integer')
	  || partner($scope, $x, $depth);
	my $result = derive('', [ $x, $y ], type => common_type($x, $y));

	$result->{bound} = ($x->{bound} // 0) + ($y->{bound} // 0);
	if ($operator eq '*')
	{
		$result->{bound} = max($x->{bound}, 1) * max($y->{bound} // 0, 1);
		$result->{grain} = ($x->{grain} // 1) * ($y->{grain} // 1);
	}
	if (!fits($result->{bound}, $result->{type}))
	{
		return if kind($x) ne 'integer';
		$result->{type} = first { fits($result->{bound}, $_) } qw(int4 int8 numeric);
		$x = convert($x, $result->{type});
	}
	$result->{grain} = infinity()
	  if kind($x) eq 'float'
	  && $result->{bound} * $result->{grain} >= ($result->{type} eq 'float4' ? 2**24 : 2**53);
	$result->{twins} ||= kind($x) eq 'float';
	($x, $y) = ($y, $x) if chance(0.3);
	return { %$result, sql => tag(kind($result) . ' arithmetic', "($x->{sql} $operator $y->{sql})") };
}

sub division
{
	my ($scope, $x, $depth) = @_;
	my $operator = kind($x) eq 'float' ? '/' : pick(qw(/ %));
	my $y = chance(0.4) ? column($scope, kind($x)) : undef;

	# The least integer cannot be divided by -1.
	return unless fits($x->{bound}, $x->{type});
	$y = $y && ($y->{grain} // 1) < infinity()
	  ? derive("NULLIF($y->{sql}, $y->{type} '0')", [$y])
	  : constant($x, pick(2, 3, 7, -4, 100));

	my $result = derive(tag(kind($x) . ' division', "($x->{sql} $operator $y->{sql})"),
		[ $x, $y ], type => common_type($x, $y));

	return $result if kind($x) eq 'integer';
	return { %$result, bound => $x->{bound} * $result->{grain}, twins => 1 }
	  if $operator eq '%' && $result->{grain} < infinity();
	return { %$result, bound => $x->{bound} * $y->{grain}, grain => infinity(), twins => 1 };
}

sub sign_change
{
	my ($scope, $x) = @_;

	return unless fits($x->{bound}, $x->{type});
	return derive(chance(0.6) ? tag('negation', "(- $x->{sql})") : tag('abs', "abs($x->{sql})"),
		[$x], twins => $x->{twins} || kind($x) eq 'float');
}

sub whole_part
{
	my ($scope, $x) = @_;
	my $name = pick(qw(floor ceil trunc round));

	return if kind($x) eq 'integer' && $x->{bound} >= 2**53;
	return derive(tag('whole part', "$name($x->{sql})"), [$x],
		type => kind($x) eq 'numeric' ? 'numeric' : 'float8',
		bound => $x->{bound} + 1,
		grain => 1,
		twins => kind($x) ne 'numeric',
		samples => [ 0, 1, 2, 10, -2 ]);
}

sub number_cast
{
	my ($scope, $x) = @_;
	my $type = pick(grep { $_ ne $x->{type} } qw(int2 int4 int8 numeric float4 float8), 'numeric(12, 1)');
	my $result = convert($x, $type);
	my %rounded = (bound => $x->{bound} + 1, twins => 0);

	return unless fits($x->{bound}, $type);
	if (kind($result) eq 'integer')
	{
		return if $x->{special};
		return { %$result, %rounded, grain => 1, samples => [ 0, 1, 2, 10, -2 ] };
	}
	if ($type =~ /[(]/)
	{
		return if $x->{special} || $x->{bound} > 1e10;
		return { %$result, %rounded, grain => 10, type => 'numeric' };
	}
	return $result if kind($x) eq 'integer' && ($type eq 'numeric' || $x->{bound} < 2**24);
	return $result if $x->{type} eq 'float4' && $type eq 'float8';
	return { %$result, grain => infinity(), twins => 1, samples => [qw(0 1 2.5 -10.25)] };
}

sub conditional
{
	my ($scope, $x, $depth) = @_;
	my ($y, $z) = map { partner($scope, $x, $depth) } 1, 2;
	my $else = chance(0.7) ? " ELSE $z->{sql}" : '';
	my @results = ($x, $y, $else ? $z : ());
	my $form = pick('CASE', 'CASE', 'simple CASE', 'COALESCE', 'NULLIF', pick('GREATEST', 'LEAST'));
	my $sql;

	if ($form eq 'CASE')
	{
		@results = grep { $_ != $y } @results if chance(0.6) && $y != $x && $y != $z;
		$sql = join '', 'CASE',
		  (map { ' WHEN ' . predicate($scope, 0) . " THEN $_->{sql}" } @results[ 0 .. $#results - !!$else ]),
		  "$else END";
	}
	elsif ($form eq 'simple CASE')
	{
		my $subject = column($scope);

		$sql = join '', "CASE $subject->{sql}",
		  (map { ' WHEN ' . constant($subject)->{sql} . " THEN $_->{sql}" } $x, $y), "$else END";
	}
	elsif ($form ne 'NULLIF')
	{
		$sql = "$form(" . join(', ', map { $_->{sql} } @results) . ')';
	}
	else
	{
		@results = ($x);
		$sql = "NULLIF($x->{sql}, $y->{sql})";
	}

	my $result = derive(tag($form, $sql), \@results);

	$result->{type} = common_type(@results) if is_of($x, $NUMBER);
	$result->{twins} ||= any {
		     $_->{type} eq 'bpchar'
		  || kind($_) eq 'float'
		  || kind($_) eq 'numeric' && ($_->{grain} // 1) != $result->{grain}
	} @results;
	return $result;
}

sub extraction
{
	my ($scope, $x) = @_;
	my $field = pick(@DATE_FIELDS, $x->{type} eq 'date' ? () : qw(hour minute second epoch));
	my ($bound, $grain, @samples) = @{ $FIELDS{$field} };

	return derive(tag('extract', "extract($field FROM $x->{sql})"), [$x],
		type => 'numeric', bound => $bound, grain => $grain, samples => \@samples);
}

sub truncation
{
	my ($scope, $x) = @_;
	my $unit = pick(qw(year quarter month month week day hour minute));

	$x = convert($x, 'timestamp') if $x->{type} eq 'date' && chance(0.8);
	return derive(tag('date_trunc', "date_trunc('$unit', $x->{sql})"), [$x],
		type => $x->{type} eq 'date' ? 'timestamptz' : $x->{type});
}

sub moment_cast
{
	my ($scope, $x) = @_;

	return convert($x, $x->{type} eq 'date' ? 'timestamp' : 'date');
}

sub date_arithmetic
{
	my ($scope, $x) = @_;
	my $y = partner($scope, $x, 0);

	return derive(tag('date arithmetic', "($x->{sql} - $y->{sql})"), [$x],
		type => 'int4', bound => 1e7, samples => [ 0, 30, -100 ])
	  if chance(0.5) && !$x->{special} && !$y->{special};
	return derive(tag('date arithmetic', "($x->{sql} " . pick(qw(+ -)) . ' {int4:' . between(0, 60) . '})'), [$x]);
}

sub substring
{
	my ($scope, $x) = @_;
	my ($start, $count) = map { "{int4:$_}" } pick(1, 1, 1, 2, 3, 0, -1, 40), pick(0, 1, 2, 2, 3, 9);
	my $sql = weighted(
		4 => "substring($x->{sql} FROM $start FOR $count)",
		1 => "substring($x->{sql} FROM $start)",
		1 => "substr($x->{sql}, $start, $count)");

	return derive(tag('substring', $sql), [$x],
		type => 'text', twins => 0, samples => [ '', qw(a ab b é né 日 日本 本 c) ]);
}

my @NUMBER_RULES = (10 => \&arithmetic, 2 => \&division, 1 => \&sign_change, 2 => \&whole_part, 3 => \&number_cast);
my @MOMENT_RULES = (5 => \&extraction, 4 => \&truncation, 1 => \&moment_cast);
my %RULES = (
	(map { $_ => \@NUMBER_RULES } qw(integer numeric float)),
	(map { $_ => \@MOMENT_RULES } qw(timestamp timestamptz)),
	date => [ @MOMENT_RULES, 2 => \&date_arithmetic ],
	text => [ 8 => \&substring ]);

# Applies up to $depth rules to a column.  Returns nothing if there is no column
# of the kinds.
sub expression
{
	my ($scope, $depth, $kinds) = @_;
	my $value = column($scope, $kinds);

	for my $level (1 .. ($value ? $depth : 0))
	{
		my $rule = weighted(@{ $RULES{ kind($value) } // [] }, 4 => \&conditional);
		my $next = $rule->($scope, $value, between(0, $level - 1));

		$value = $next if $next && (!$kinds || is_of($next, $kinds));
	}
	return $value;
}

# Each of these takes a scope and a value, and returns a condition's SQL.

sub comparison
{
	my ($scope, $x) = @_;
	my $is_text = kind($x) eq 'text';
	my $operator = $is_text ? pick(qw(= <> <>)) : pick(qw(= <> < < <= > > >=));
	my $y = chance(0.7) ? constant($x) : column([ grep { $_ != $x } @$scope ], kind($x)) // constant($x);

	for my $family (grep { is_of($x, $_) } $NUMBER, $MOMENT)
	{
		my $other = chance(0.06) && column($scope, $family);

		return tag('comparison across types', "$x->{sql} $operator $other->{sql}") if $other;
	}
	($x, $y) = ($y, $x) if chance(0.15);
	return tag(kind($x) . ' comparison', "$x->{sql} $operator $y->{sql}");
}

sub range
{
	my ($scope, $x) = @_;
	my @ends = map { constant($x)->{sql} } 1, 2;

	return tag('BETWEEN', "$x->{sql} " . pick('', '', 'NOT ') . "BETWEEN $ends[0] AND $ends[1]");
}

sub in_list
{
	my ($scope, $x) = @_;
	my @items = map { constant($x)->{sql} } 1 .. weighted(8 => between(1, 4), 1 => 12);

	push @items, constant($x, 'NULL')->{sql} if chance(0.15);
	return tag('IN list', "$x->{sql} " . pick('', '', 'NOT ') . 'IN (' . join(', ', @items) . ')');
}

sub null_test
{
	my ($scope, $x) = @_;

	return tag('IS DISTINCT FROM', "$x->{sql} IS DISTINCT FROM " . partner($scope, $x, 0)->{sql})
	  if chance(0.1);
	return tag('IS NULL', "$x->{sql} IS " . pick('', 'NOT ', 'NOT ') . 'NULL');
}

sub like
{
	my ($scope, $x) = @_;

	return tag('LIKE', "$x->{sql} " . pick('', '', 'NOT ') . 'LIKE {text:' . pick(@PATTERNS) . '}');
}

# An engine can ask PostgreSQL about each entry of a dictionary.
sub other_text_test
{
	my ($scope, $x) = @_;

	return like($scope, $x) if ($x->{pool} // '') ne 'word';
	return tag(
		'other text predicate',
		pick(
			"$x->{sql} " . pick(qw(< <= > >=)) . ' ' . constant($x)->{sql},
			"$x->{sql} " . pick(qw(~ ~* !~)) . ' {text:' . pick('^a', 'c$', '[A-Z]', '^.本', 'b|é') . '}',
			"$x->{sql} ILIKE {text:" . pick(@PATTERNS) . '}'));
}

sub truth
{
	my ($scope, $x) = @_;

	return tag('bool test', $x->{sql} . pick('', '', ' IS TRUE', ' IS NOT TRUE', ' IS FALSE', ' IS UNKNOWN'));
}

# A condition's SQL, with connectives nested up to $depth deep
sub predicate
{
	my ($scope, $depth) = @_;

	if ($depth > 0)
	{
		my $connective = pick(qw(AND AND OR OR NOT));
		my @operands = map { predicate($scope, between(0, $depth - 1)) } 1 .. ($connective eq 'NOT' ? 1 : 2);

		return tag($connective, $connective eq 'NOT' ? "(NOT @operands)" : '(' . join(" $connective ", @operands) . ')');
	}

	my $x = expression($scope, weighted(15 => 0, 4 => 1, 1 => 2));
	my %tests = (
		text => [ 8 => \&like, 5 => \&other_text_test ],
		bool => [ 20 => \&truth ]);
	my $test = weighted(10 => \&comparison, 3 => \&in_list, 2 => \&null_test,
		@{ $tests{ kind($x) } // [ 1 => \&range ] });

	return '(' . $test->($scope, $x) . ')';
}

# Returns a number that fails on some rows, all with one SQLSTATE, and a
# condition that keeps those rows out.  The scope must have the extreme columns.
sub hazard
{
	my ($scope) = @_;
	my $named = sub {
		my $name = pick(@_);

		return pick(grep { ($_->{name} // '') eq $name } @$scope)->{sql};
	};
	my $number = $named->(qw(i2 i4 i8 price f8));
	my $divisor = $named->(qw(few i2 i4 rate));
	my $integer = $named->(qw(edge huge));
	my $medium = $named->(qw(i4 i8));
	my $odd = $named->(qw(odd4 odd8));
	my $price = $named->('price');
	my $small = $named->('i2');
	my $modest = "$integer BETWEEN -9 AND 9";

	return @{
		pick(
			[ "($number / $divisor)::int8", "$divisor <> 0" ],
			([ "($medium / $divisor)", "$divisor <> 0" ]) x 2,
			[ "($medium % $divisor)", "$divisor <> 0" ],
			[ "($integer " . pick(qw(+ - *)) . " $small)", $modest ],
			[ "($integer * $integer)", $modest ],
			[ "(- $integer)", $modest ],
			[ "($integer / -1)", $modest ],
			[ "$integer\::int2", $modest ],
			[ "($small * int2 '1200')", "$small < 28" ],
			[ "$odd\::int4", "$odd BETWEEN -9 AND 9" ],
			[ "$price\::numeric(5, 2)", "$price BETWEEN -999 AND 999" ])
	};
}

1;
