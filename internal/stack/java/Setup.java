import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.net.URI;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;

/**
 * Java reads none of the usual variables for certificates and proxies. This writes a trust store and
 * Maven's settings from them into the current folder, and prints the JVM's options, which hold no password.
 */
public class Setup {
    public static void main(String[] args) throws Exception {
        StringBuilder options = new StringBuilder(), xml = new StringBuilder("<settings><proxies>");
        String bundle = env("SSL_CERT_FILE");
        String direct = env("no_proxy").replaceAll("(^|,) *\\.", "$1*.").replace(" ", "").replace(',', '|');
        if (!bundle.isEmpty()) {
            KeyStore roots = KeyStore.getInstance("JKS");
            roots.load(null, null);
            CertificateFactory reader = CertificateFactory.getInstance("X.509");
            for (Certificate root : reader.generateCertificates(new FileInputStream(bundle))) {
                roots.setCertificateEntry("root" + roots.size(), root);
            }
            roots.store(new FileOutputStream("roots.jks"), "public".toCharArray());
            String store = System.getProperty("user.dir") + "/roots.jks";
            options.append(" -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStore=" + store);
        }
        for (String scheme : new String[] {"http", "https"}) {
            String address = env(scheme + "_proxy");
            if (address.isEmpty()) continue;
            URI proxy = new URI(address.contains("://") ? address : "http://" + address);
            String port = "" + (proxy.getPort() < 0 ? 80 : proxy.getPort());
            options.append(" -D" + scheme + ".proxyHost=" + proxy.getHost() + " -D" + scheme + ".proxyPort=" + port);
            options.append(" -Dhttp.nonProxyHosts=" + direct);
            xml.append("<proxy>" + tag("id", scheme) + tag("protocol", scheme) + tag("host", proxy.getHost()));
            xml.append(tag("port", port) + tag("nonProxyHosts", direct));
            if (proxy.getUserInfo() != null) {
                String[] login = (proxy.getUserInfo() + (proxy.getUserInfo().contains(":") ? "" : ":")).split(":", 2);
                xml.append(tag("username", login[0]) + tag("password", login[1]));
            }
            xml.append("</proxy>");
        }
        xml.append("</proxies>");
        if (!env("MVNW_REPOURL").isEmpty()) {
            // Maven files what it fetches under the mirror's id, and a box has no mirror.
            String url = tag("url", env("MVNW_REPOURL"));
            xml.append("<mirrors><mirror><id>central</id><mirrorOf>central</mirrorOf>" + url + "</mirror></mirrors>");
        }
        if (!env("MVNW_USERNAME").isEmpty()) {
            String login = tag("username", env("MVNW_USERNAME")) + tag("password", env("MVNW_PASSWORD"));
            xml.append("<servers><server><id>central</id>" + login + "</server></servers>");
        }
        try (PrintWriter settings = new PrintWriter("settings.xml", "UTF-8")) {
            settings.println(xml + "</settings>");
        }
        System.out.println(options);
    }

    static String env(String name) {
        return System.getenv().getOrDefault(name, "");
    }

    static String tag(String name, String text) {
        return "<" + name + ">" + text.replace("&", "&amp;").replace("<", "&lt;") + "</" + name + ">";
    }
}
