; Scale the green channel of a pixel and add a bias: a bit-field extract and a 24-bit multiply-add.
define i32 @scale_green(i32 %pixel, i16 zeroext %gain, i32 %bias) {
  %shifted = lshr i32 %pixel, 8
  %green = and i32 %shifted, 255
  %wide = zext i16 %gain to i32
  %scaled = mul i32 %green, %wide
  %result = add i32 %scaled, %bias
  ret i32 %result
}
