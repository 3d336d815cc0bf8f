<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testcase name="loose"/>
  <testsuite name="shop" tests="6">
    <testcase classname="shop.Cart" name="fills()" time="0.1"><system-out>noise</system-out></testcase>
    <testcase classname="shop.Cart" name="sums(int)[1]">
      <failure message="got 3 €"><![CDATA[got 3 €
	at org.junit.Assert.fail(Assert.java:1)
	at shop.Cart.sums(/src/shop/Cart.java:9)]]></failure>
    </testcase>
    <testcase classname="shop.Cart" name="später"><skipped/></testcase>
    <testcase classname="shop.Cart" name="twice"/>
    <testcase classname="shop.Cart" name="twice"><error message="boom"/></testcase>
    <testcase name="off" status="notrun"/>
  </testsuite>
</testsuites>
