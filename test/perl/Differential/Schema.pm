# The differential test's tables.  All have the same columns.
package Differential::Schema;

use strict;
use warnings;

use Exporter   qw(import);
use List::Util qw(pairmap);

use Differential::Value qw(tag);

our @EXPORT_OK = qw(cached_tables columns_of schema_sql tables);

my @WORDS = ('', qw(a ab abc Abc ABC cab a%c a_c né été 日本 本日語), 'ab ', 'x y');
my @CODES = ('', qw(a ab abc AIR RAIL né 日本), 'x y');
my @DAYS = qw(1999-11-20 1999-12-31 2000-01-01 2000-02-29 2000-07-15 2001-01-01);
my @FAR_DAYS = (
	qw(infinity -infinity 0001-01-01 1582-10-10 1900-03-01 1969-12-31 2000-01-01 2021-01-03 12345-06-07),
	'0001-12-31 BC', '0044-03-15 BC', '4000-02-28 BC');
my @ODD_FLOATS = qw(NaN Infinity -Infinity 0 -0 -0 0.25 1 -1.5 7);
my @TWINS = qw(0 0.00 1 1.0 1.00 -1.5 -1.500 2.25 0.001 10 10.0 99.999);
my @VAST = (
	qw(NaN Infinity -Infinity 0 1.5 9223372036854775807 -9223372036854775809),
	'9' x 38, '-' . '9' x 39, '0.' . '0' x 30 . '1');

my $LINE = q{(ARRAY['', 'ab', 'é', '日本', 'A_'])[n % 5 + 1] || left(md5(n::text), 3 + n % 9) || repeat(' né', n % 3)};
my @LINES = ('', 'abc4ca né', 'éc81e7 né né', '日本eccbc8', 'c', 'ab');

# The formula makes the value from n, a random number below "distinct".  Without
# one, the values are the samples.  A twentieth are NULL, unless "nulls" says so.
my @COLUMNS = pairmap { +{ name => $a, %$b } } (
	id => { type => 'int4', formula => 'g', nulls => 0, pool => 'integer', distinct => 1000,
		bound => 2000, samples => [ 1, 7, 100, 250, 700 ] },
	few => { type => 'int4', pool => 'integer', bound => 3, samples => [ 0 .. 3 ] },
	i2 => { type => 'int2', formula => 'n - 10', pool => 'integer', distinct => 40,
		bound => 30, samples => [ -10, -1, 0, 1, 7, 15, 29 ] },
	i4 => { type => 'int4', formula => 'n - 20', pool => 'integer', distinct => 400,
		bound => 400, samples => [ -20, 0, 3, 100, 200, 379 ] },
	i8 => { type => 'int8', formula => 'n', nulls => 0, pool => 'integer', distinct => 600,
		bound => 600, samples => [ 0, 5, 255, 256, 400 ] },
	hot => { type => 'int4', formula => 'CASE WHEN g % 4 > 0 THEN 7 ELSE g END', pool => 'integer',
		distinct => 2, bound => 2000, samples => [ 7, 8, 100 ], feature => 'hot key' },
	sparse => { type => 'int8', formula => 'n', nulls => 90, pool => 'integer', distinct => 100,
		bound => 100, samples => [ 0, 50, 99 ] },
	wide => { type => 'int8', formula => '(n - 150) * 4294967296', pool => 'wide', distinct => 300,
		bound => 150 * 2**32, samples => [ 0, -4294967296, 42949672960 ] },
	price => { type => 'numeric', typmod => '(15, 2)', formula => '(n - 100) * 12.37', pool => 'price',
		distinct => 900, bound => 10_000, grain => 100, samples => [qw(0 -12.37 123.7 2000.005 4948.00)] },
	rate => { type => 'numeric', typmod => '(4, 2)', formula => 'n * 0.25', nulls => 0, pool => 'numeric',
		distinct => 11, bound => 3, grain => 100, samples => [qw(0 0.25 1 1.1 2.500)] },
	plain => { type => 'numeric', formula => '(n - 20) * 0.125', pool => 'numeric', distinct => 200,
		bound => 25, grain => 1000, samples => [qw(0 -1.5 1.000 10.0625)], feature => 'numeric, no typmod' },
	mixed => { type => 'numeric', pool => 'numeric', bound => 100, grain => 1000, twins => 1,
		samples => \@TWINS, feature => 'numeric, mixed scales', weight => 1 },
	f4 => { type => 'float4', formula => '(n - 40) * 0.25', pool => 'float', distinct => 160,
		bound => 30, grain => 4, samples => [qw(0 -2.25 1 12.5)] },
	f8 => { type => 'float8', formula => '(n - 200) * 0.25', pool => 'float', distinct => 600,
		bound => 100, grain => 4, samples => [qw(0 -20.75 1 50.5)] },
	(map {
		("odd$_" => { type => "float$_", pool => 'float', distinct => 6, bound => 7, grain => 4, twins => 1,
			special => 1, samples => \@ODD_FLOATS, feature => 'float NaN, -0, infinity', weight => 2 })
	} 4, 8),
	day => { type => 'date', formula => q{date '1999-11-01' + n}, pool => 'date', distinct => 450,
		samples => \@DAYS },
	stamp => { type => 'timestamp', formula => q{timestamp '1999-11-20' + n * interval '20:30:15.25'},
		pool => 'timestamp', distinct => 500, samples => [ @DAYS, '1999-11-20 20:30:15.25' ] },
	zoned => { type => 'timestamptz', formula => q{timestamptz '1999-11-20' + n * interval '19:30'},
		pool => 'timestamptz', distinct => 500, samples => \@DAYS, weight => 1 },
	(map {
		("far_$_" => { type => $_, pool => $_, special => 1, samples => \@FAR_DAYS,
			feature => 'infinite and BC dates', weight => 2 })
	} qw(date timestamp)),
	word => { type => 'text', pool => 'word', samples => \@WORDS },
	code => { type => 'varchar', typmod => '(8)', pool => 'word', samples => \@CODES },
	padded => { type => 'bpchar', typmod => '(5)', pool => 'word', samples => [ @CODES, 'ab ' ] },
	line => { type => 'text', formula => $LINE, pool => 'line', distinct => 2500,
		samples => \@LINES, feature => 'text that rarely repeats' },
	title => { type => 'varchar', typmod => '(30)', formula => $LINE, nulls => 0, pool => 'line',
		distinct => 2500, samples => \@LINES, feature => 'text that rarely repeats', weight => 2 },
	label => { type => 'bpchar', typmod => '(20)', formula => $LINE, pool => 'line', distinct => 2500,
		samples => \@LINES, feature => 'text that rarely repeats', weight => 2 },
	uid => { type => 'uuid', formula => 'md5(n::text)::uuid', pool => 'uuid', distinct => 300,
		samples => [qw(c4ca4238a0b923820dcc509a6f75849b 80000000000000000000000000000000)] },
	flag => { type => 'bool', pool => 'bool', samples => [qw(true false)] },

	# An engine may step aside for these, so few queries see them.
	edge => { type => 'int4', extreme => 1, pool => 'integer', bound => 2**31,
		samples => [qw(2147483647 -2147483648 2147483646 46341 -1 0 1)] },
	huge => { type => 'int8', extreme => 1, pool => 'integer', bound => 2**63,
		samples => [qw(9223372036854775807 -9223372036854775808 9223372036854775806 3037000500 2147483647 -1 1)] },
	vast => { type => 'numeric', extreme => 1, pool => 'numeric', bound => 1e39, grain => 1e31,
		twins => 1, special => 1, samples => \@VAST },
	toasted => { type => 'text', extreme => 1, pool => 'word', distinct => 10, samples => \@WORDS,
		formula => q{CASE WHEN g % 97 = 0 THEN repeat('abc', 900 + n) ELSE left('abcabcabc', n) END} });

for my $column (@COLUMNS)
{
	my $samples = join ', ', map { "'$_'" } @{ $column->{samples} };

	$column->{distinct} //= @{ $column->{samples} };
	$column->{formula} //= "(ARRAY[$samples]::$column->{type}\[])[n + 1]";
	$column->{feature} = 'extreme values' if $column->{extreme};
	$column->{weight} //= $column->{extreme} ? 12 : 4;
}

# "tiny" drives correlated subqueries.
my @TABLES = (
	{ name => 'large', rows => 1100, weight => 6, feature => 'cached table' },
	{ name => 'medium', rows => 400, weight => 10, feature => 'cached table' },
	{ name => 'small', rows => 70, weight => 5, feature => 'cached table' },
	{ name => 'changed', rows => 500, weight => 5, feature => 'partly cached table' },
	{ name => 'parted', rows => 450, weight => 3, feature => 'partitioned table' },
	{ name => 'viewed', rows => 400, weight => 2, feature => 'view' },
	{ name => 'uncached', rows => 250, weight => 2, feature => 'table not cached' },
	{ name => 'unlogged', rows => 250, weight => 1, feature => 'unlogged table' },
	{ name => 'empty', rows => 0, weight => 0.5, feature => 'empty table' },
	{ name => 'tiny', rows => 6, weight => 0.5 });

sub tables        { return @TABLES; }
sub cached_tables { return qw(large medium small changed parted_1 parted_2); }

# The values of a table's columns under an alias
sub columns_of
{
	my ($table, $alias, $with_extremes) = @_;

	return map {
		+{
			%$_,
			sql => tag($_->{feature}, "$alias.$_->{name}"),
			$_->{name} eq 'id' ? (distinct => $table->{rows} || 1) : ()
		}
	} grep { $with_extremes || !$_->{extreme} } @COLUMNS;
}

sub definitions
{
	my (@columns) = @_;

	return join ', ', map {
		"$_->{name} $_->{type}" . ($_->{typmod} // '') . (($_->{nulls} // 1) ? '' : ' NOT NULL')
	} @columns;
}

sub fill
{
	my ($table, $seed) = @_;
	my @values = map {
		sprintf "(SELECT %s FROM draw(g, '%s', %d) n WHERE draw(g, '%2\$s null', 100) >= %d)",
		  $_->{formula}, "$seed $table->{name} $_->{name}", $_->{distinct}, $_->{nulls} // 5
	} @COLUMNS;

	return "INSERT INTO $table->{name} SELECT\n\t" . join(",\n\t", @values)
	  . "\nFROM generate_series(1, $table->{rows}) g;";
}

sub schema_sql
{
	my ($seed) = @_;
	my $columns = definitions(@COLUMNS);
	my $reversed = definitions(reverse @COLUMNS);
	my $creates = join "\n", map { "CREATE TABLE $_ (LIKE large);" } qw(medium small changed uncached empty tiny);
	my $fills = join "\n", map { fill($_, $seed) } grep { $_->{name} ne 'viewed' } @TABLES;
	my $cached = join ',', cached_tables(), 'empty';

	return <<~"SQL";
		CREATE FUNCTION draw(g int, salt text, choices int) RETURNS int LANGUAGE sql
		RETURN (hashtextextended(salt, g) & 2147483647) % choices;

		CREATE TABLE large ($columns);
		$creates
		CREATE UNLOGGED TABLE unlogged (LIKE large);
		CREATE VIEW viewed AS SELECT * FROM medium WHERE id % 7 <> 3;

		CREATE TABLE parted (LIKE large) PARTITION BY RANGE (i8);
		CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (256);
		CREATE TABLE parted_2 (dropped int, $reversed);
		ALTER TABLE parted_2 DROP dropped;
		ALTER TABLE parted ATTACH PARTITION parted_2 FOR VALUES FROM (256) TO (500);
		CREATE TABLE parted_3 PARTITION OF parted DEFAULT;

		$fills
		ALTER TABLE medium ADD PRIMARY KEY (id);
		VACUUM (FREEZE, ANALYZE);
		SET hashpart.engine = gpu;
		SELECT count(*) FROM unnest('{$cached}'::regclass[]) t, hashpart_cache(t);
		SET hashpart.engine = cpu;
		SELECT count(*) FROM unnest('{$cached}'::regclass[]) t, hashpart_cache(t);

		-- The new rows have values that the cached ones lack.
		DELETE FROM changed WHERE id IN (1, 250) OR id BETWEEN 300 AND 360;
		UPDATE changed SET i4 = -i4, word = word || 'c', price = price + 0.01, day = NULL
		WHERE id BETWEEN 100 AND 130;
		SQL
}

1;
