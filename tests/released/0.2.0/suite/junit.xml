<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="suite" tests="6" failures="0" errors="0" skipped="0" time="1.155">
    <testcase name="heap" classname="suite.run1" time="0.366">
      <properties>
        <property name="cpu_ns" value="15141000"/>
        <property name="peak_rss_bytes" value="8769536"/>
      </properties>
    </testcase>
    <testcase name="short" classname="suite.run1" time="0.054">
      <properties>
        <property name="cpu_ns" value="53734000"/>
        <property name="peak_rss_bytes" value="1851392"/>
      </properties>
    </testcase>
    <testcase name="long" classname="suite.run1" time="0.154">
      <properties>
        <property name="cpu_ns" value="152938000"/>
        <property name="peak_rss_bytes" value="1892352"/>
      </properties>
    </testcase>
    <testcase name="heap" classname="suite.run2" time="0.367">
      <properties>
        <property name="cpu_ns" value="16120000"/>
        <property name="peak_rss_bytes" value="8765440"/>
      </properties>
    </testcase>
    <testcase name="short" classname="suite.run2" time="0.054">
      <properties>
        <property name="cpu_ns" value="53847000"/>
        <property name="peak_rss_bytes" value="1908736"/>
      </properties>
    </testcase>
    <testcase name="long" classname="suite.run2" time="0.153">
      <properties>
        <property name="cpu_ns" value="153381000"/>
        <property name="peak_rss_bytes" value="1953792"/>
      </properties>
    </testcase>
  </testsuite>
</testsuites>
