<?xml version='1.0' encoding='UTF-8'?>
<employees>
  <employee id="E001">
    <name>Vincent Collins</name>
    <ssn>366-24-0018</ssn>
    <department>Support</department>
    <phone>(212) 555-0161</phone>
    <phone>(212) 555-0174</phone>
  </employee>
  <employee id="E002">
    <name>Christina Wagner</name>
    <ssn>006-12-4329</ssn>
    <department>Sales</department>
    <phone>(212) 555-0126</phone>
  </employee>
  <employee id="E003">
    <name>Jennifer Evans</name>
    <ssn>645-30-1385</ssn>
    <department>Finance</department>
    <phone>(212) 555-0182</phone>
    <phone>(212) 555-0196</phone>
  </employee>
  <employee id="E004">
    <name>Michelle Snyder</name>
    <ssn>291-93-2372</ssn>
    <department>Sales</department>
    <phone>(212) 555-0186</phone>
  </employee>
  <employee id="E005">
    <name>Robin Taylor</name>
    <ssn>537-97-8264</ssn>
    <department>Finance</department>
    <phone>(212) 555-0109</phone>
    <phone>(212) 555-0131</phone>
  </employee>
  <employee id="E006">
    <name>Casey Ward</name>
    <ssn>108-49-7396</ssn>
    <department>Finance</department>
    <phone>(212) 555-0100</phone>
  </employee>
  <employee id="E007">
    <name>Melanie Burns</name>
    <ssn>004-59-1149</ssn>
    <department>Finance</department>
    <phone>(212) 555-0188</phone>
    <phone>(212) 555-0118</phone>
  </employee>
  <employee id="E008">
    <name>Norman King</name>
    <ssn>077-34-3847</ssn>
    <department>Finance</department>
    <phone>(212) 555-0133</phone>
  </employee>
</employees>
